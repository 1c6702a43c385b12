"""One episode as an MP4 or a GIF."""

from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from madsim.arrays import Floats, Ints
from madsim.drawing.camera import caption
from madsim.drawing.painter import WIDTH, Painter, size_for
from madsim.errors import UsageError, unknown
from madsim.runs.folder import written_whole
from madsim.runs.loading import Run
from madsim.view.tracks import Tracks

_LONGEST_BY_DEFAULT, _MOST_FRAMES, _MOST_ROWS = 30, 100_000, 20_000_000
_PALETTE = "split[a][b];[a]palettegen=max_colors=48[p];[b][p]paletteuse=dither=none"
_FORMATS = {
    ".mp4": {"fps": 25, "codec": "libx264", "output_params": ["-preset", "veryfast"]},
    ".gif": {
        "fps": 12.5,
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "output_params": ["-vf", _PALETTE],
        "ffmpeg_log_level": "error",
    },
}


def write_video(
    run: Run,
    file: Path,
    episode: int,
    width: int | None = None,
    speed: float | None = None,
    between: tuple[float, float] | None = None,
    follow: str | None = None,
) -> None:
    """By default at the speed of life, or as much faster as ends it in half a minute."""
    if file.suffix.lower() not in _FORMATS:
        raise UsageError(f"a video's name ends in {' or '.join(_FORMATS)}, unlike {file}")
    options, tracks = _FORMATS[file.suffix.lower()], Tracks(run, [episode], _MOST_ROWS)
    if follow not in (None, *tracks.names):
        raise UsageError(unknown("agent", follow, tracks.names))
    scene, dt = run.stage(episode)
    track = tracks.names.index(follow) if follow else None
    steps = (
        tracks.steps if track is None else tracks.steps[slice(*tracks.starts[track : track + 2])]
    )
    moments = _moments(steps * dt, options["fps"], speed, between)  # type: ignore[arg-type]
    columns = {name: tracks.column(name)[:, 0] for name in scene.signals()}
    for heading in {body.heading for body in scene.bodies() if body.heading}:
        columns[heading] = np.unwrap(columns[heading])
    painter = Painter(
        scene,
        run.recording["groups"],
        columns,
        size_for(scene, columns, width or WIDTH, bool(follow)),
    )
    clock = _Clock(tracks)
    with written_whole(file) as draft:
        draft.touch()  # ffmpeg would say less of why it cannot write
        frames = imageio_ffmpeg.write_frames(
            str(draft.absolute()), painter.size, macro_block_size=2, **options
        )
        with closing(frames):
            frames.send(None)
            for seconds in moments.tolist():
                present, rows, share = clock.at(seconds / dt)
                now = {
                    name: values[rows] * (1 - share) + values[rows + (share > 0)] * share
                    for name, values in columns.items()
                }
                focus = None if track is None else int(np.searchsorted(present, track))
                frames.send(painter.draw(now, tracks.groups[present], caption(seconds), focus))


def _moments(
    recorded: Floats, fps: float, speed: float | None, between: tuple[float, float] | None
) -> Floats:
    first, last = recorded.min(), recorded.max()
    start, end = (max(between[0], first), min(between[1], last)) if between else (first, last)
    if not start <= end:
        raise UsageError(
            f"--between leaves nothing of the {first:g} to {last:g} s that can be filmed"
        )
    speed = max(1.0, (end - start) / _LONGEST_BY_DEFAULT) if speed is None else speed
    if not (speed > 0 and (count := (end - start) / speed * fps) < _MOST_FRAMES):
        raise UsageError(f"--speed must be above 0, and give under {_MOST_FRAMES:,} frames")
    return np.linspace(start, end, round(count) + 1)


class _Clock:
    def __init__(self, tracks: Tracks) -> None:
        steps, starts = tracks.steps, tracks.starts
        self.steps, self.firsts, self.lasts = steps, steps[starts[:-1]], steps[starts[1:] - 1]
        self.offsets = np.arange(len(self.firsts)) * (np.ptp(steps) + 1)
        self.end_to_end = (steps + np.repeat(self.offsets, np.diff(starts))).astype(float)

    def at(self, step: float) -> tuple[Ints, Ints, Floats]:
        """The tracks under way, the row before this moment in each, and how far on it is."""
        step = round(step, 3)
        (present,) = ((self.firsts <= step) & (step <= self.lasts)).nonzero()
        rows = np.searchsorted(self.end_to_end, self.offsets[present] + step, "right") - 1
        past = step - self.steps[rows]
        gap = self.steps[rows + (past > 0)] - self.steps[rows]
        return present, rows, past / np.maximum(gap, 1)
