# What the VLM is asked about every ground and aerial picture, and how its answers become a description.
# Options are scored by how they begin, so give each another first word, and name them in the question.
# `says` is a sentence with {} for the option, or one sentence for each option. Ask only about what lasts.
# Any sentence may be left out, so each must stand alone. A description leaves out the option `unsaid`.
# `looks` may describe a picture for each option. The encoder must then prefer the option that the VLM does.

# Setting
- ask: "Is the area urban, suburban or rural?"
  options: [urban, suburban, rural]
  says: "The area is {}."
  looks: ["a city center with large buildings", "a suburb with houses and gardens", "the countryside, far from any town"]
- ask: "Is the area residential, commercial, industrial or agricultural?"
  options: [residential, commercial, industrial, agricultural]
  says: "The land use is {}."
  looks: ["a residential neighborhood", "shops, offices and parking lots", "warehouses and factories", "farm fields"]
- ask: "What covers most of the land: trees, grass, crops, dirt, buildings or pavement?"
  options: [trees, grass, crops, dirt, buildings, pavement]
  says: "Most land is covered by {}."
  looks: ["dense trees", "grassland", "crop fields", "bare, dry ground", "many buildings", "a wide paved area"]
- ask: "Is it flat or hilly?"
  options: [flat, hilly]
  says: "The terrain is {}."
  looks: ["flat land", "hills and mountains"]
- ask: "Is there a pond, river or lake?"
  options: [yes, no]
  says: ["There is water.", "There is no water."]
  unsaid: no
  looks: ["a pond, river or lake", "dry land"]
- ask: "Is the land dry or lush?"
  options: [dry, lush]
  says: "The land looks {}."
  looks: ["dry, brown land", "lush, green land"]

# Road layout
- ask: "Is the road a residential street, a country road or a freeway?"
  options: [residential, country, freeway] # The models take any broad main road for a freeway.
  says: ["The road is a residential street.", "The road is a country road.", "The road has many lanes."]
  looks: ["a residential street", "a country road", "a freeway with many lanes"]
- ask: "Is the road straight?"
  options: [yes, no]
  says: ["The road runs straight.", "The road curves."]
  looks: ["a straight road", "a curving road"]
- ask: "Is there an intersection?"
  options: [yes, no]
  says: ["There is a junction.", "There is no junction."]
  unsaid: no
  looks: ["a road intersection", "a stretch of road"]
- ask: "Is there a roundabout?"
  options: [yes, no]
  says: ["There is a roundabout.", "There is no roundabout."]
  unsaid: no
  looks: ["a roundabout", "a crossroads, a bend or a stretch of road"]
- ask: "Is the road narrow or wide?"
  options: [narrow, wide]
  says: "The road is {}."
  looks: ["a narrow road", "a wide road with several lanes"]
- ask: "Is the road asphalt, concrete, gravel or dirt?"
  options: [asphalt, concrete, gravel, dirt]
  says: "The road's surface is {}."
  looks: ["an asphalt road", "a concrete road", "a gravel road", "a dirt track"]
- ask: "Does a median strip divide the road?"
  options: [yes, no]
  says: ["The road has a median.", "The road has no median."]
  unsaid: no
  looks: ["a divided road with a median strip", "a single undivided road"]
- ask: "Is there a bridge?"
  options: [yes, no]
  says: ["There is a bridge.", "There is no bridge."]
  unsaid: no
  looks: ["a bridge", "a road on the ground"]
- ask: "Are there railway tracks?"
  options: [yes, no]
  says: ["There is a railway.", "There is no railway."]
  unsaid: no
  looks: ["railway tracks", "a road"]
- ask: "Is there a sidewalk?"
  options: [yes, no]
  says: ["There is a sidewalk.", "There is no sidewalk."]
  unsaid: no
  looks: ["a street with sidewalks", "a road with grass verges"]
- ask: "Is there a driveway?"
  options: [yes, no]
  says: ["There is a driveway.", "There is no driveway."]
  unsaid: no
  looks: ["houses with driveways", "a road through open country"]
- ask: "Is there a parking lot?"
  options: [yes, no]
  says: ["There is a parking lot.", "There is no parking lot."]
  unsaid: no
  looks: ["a parking lot", "a stretch of road"]

# Markings
- ask: "Are lane lines painted on the road?"
  options: [yes, no]
  says: ["The road has lane lines.", "The road has no lane lines."]
  looks: ["a road with painted lane lines", "an unmarked road"]
- ask: "Is there a striped zebra crossing?"
  options: [yes, no]
  says: ["There is a zebra crossing.", "There is no zebra crossing."]
  unsaid: no
  looks: ["a zebra crossing", "a stretch of road"]
- ask: "Are arrows painted on the road?"
  options: [yes, no]
  says: ["Arrows are painted on the road.", "No arrows are painted on the road."]
  unsaid: no
  looks: ["arrows painted on a road", "a plain road surface"]

# Buildings
- ask: "Are there any houses?"
  options: [yes, no]
  says: ["There are houses.", "There are no houses."]
  unsaid: no
  looks: ["houses along a road", "an uninhabited landscape with a road"]
- ask: "Are there few or many buildings?"
  options: [few, many]
  says: "There are {} buildings."
  looks: ["open country", "a built-up area"]
- ask: "Are there high-rise buildings?"
  options: [yes, no]
  says: ["There are high-rises.", "There are no high-rises."]
  unsaid: no
  looks: ["high-rise buildings", "low buildings and trees"]
- ask: "Are most roofs gray, red, brown or white?"
  options: [gray, red, brown, white]
  says: "Most roofs are {}."
  looks: ["gray roofs", "red roofs", "brown roofs", "white roofs"]

# Vegetation
- ask: "Are there few or many trees?"
  options: [few, many]
  says: "There are {} trees."
  looks: ["a treeless place", "many trees"]
- ask: "Is there a forest?"
  options: [yes, no]
  says: ["There is a forest.", "There is no forest."]
  unsaid: no
  looks: ["a road through a forest", "a road through a town or open land"]
- ask: "Are there palm trees?"
  options: [yes, no]
  says: ["There are palms.", "There are no palms."]
  unsaid: no
  looks: ["palm trees", "deciduous trees"]
- ask: "Is there a green lawn?"
  options: [yes, no]
  says: ["There is a lawn.", "There is no lawn."]
  unsaid: no
  looks: ["mown green lawns", "wild scrub and bare ground"]
- ask: "Is there an open field?"
  options: [yes, no]
  says: ["There is an open field.", "There is no open field."]
  unsaid: no
  looks: ["open fields", "trees and buildings"]
