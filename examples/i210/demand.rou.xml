<!-- The demand of highway-smoothing. The route ends before the network's slow last edge. -->
<routes>
  <vType id="car" carFollowModel="IDM" speedDev="0.1" maxSpeed="30" emissionClass="HBEFA3/PC_G_EU4"/>
  <route id="through" edges="119257914 119257908#0 119257908#1-AddedOnRampEdge 119257908#1 119257908#1-AddedOffRampEdge 119257908#2"/>
  <flow id="car" type="car" route="through" end="3600" vehsPerHour="10800" departLane="random" departSpeed="20"/>
</routes>
