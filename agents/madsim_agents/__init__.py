"""Behaviours and terms that ship with madsim, registered as anyone's would be."""
