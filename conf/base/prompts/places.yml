# What the VLM is asked about every ground and aerial picture, and how its answers become a description.
# Options are scored by how they begin, so give each another first word, and name them in the question.
# `says` is a sentence with {} for the option, or one sentence for each option. Ask only about what lasts.

# Setting
- {ask: "Is the area urban, suburban or rural?", options: [urban, suburban, rural], says: "The area is {}."}
- {ask: "Is the area residential, commercial, industrial or agricultural?", options: [residential, commercial, industrial, agricultural], says: "Its use is {}."}
- {ask: "What covers most of the land: trees, grass, crops, dirt, buildings or pavement?", options: [trees, grass, crops, dirt, buildings, pavement], says: "Most land is covered by {}."}
- {ask: "Is it flat or hilly?", options: [flat, hilly], says: "The terrain is {}."}
- {ask: "Is there a pond, river or lake?", options: [yes, no], says: ["There is water.", "There is no water."]}
- {ask: "Is the land dry or lush?", options: [dry, lush], says: "The land looks {}."}

# Road layout
- {ask: "Is this a highway or a street?", options: [highway, street], says: "The road is a {}."}
- {ask: "Is the road straight?", options: [yes, no], says: ["It runs straight.", "It curves."]}
- {ask: "Is there an intersection?", options: [yes, no], says: ["There is a junction.", "There is no junction."]}
- {ask: "Is there a roundabout?", options: [yes, no], says: ["There is a roundabout.", "There is no roundabout."]}
- {ask: "Is the road narrow or wide?", options: [narrow, wide], says: "The road is {}."}
- {ask: "Is the road asphalt, concrete, gravel or dirt?", options: [asphalt, concrete, gravel, dirt], says: "Its surface is {}."}
- {ask: "Does a median strip divide the road?", options: [yes, no], says: ["It has a median.", "It has no median."]}
- {ask: "Is there a bridge?", options: [yes, no], says: ["There is a bridge.", "There is no bridge."]}
- {ask: "Are there railway tracks?", options: [yes, no], says: ["There is a railway.", "There is no railway."]}
- {ask: "Is there a sidewalk?", options: [yes, no], says: ["There is a sidewalk.", "There is no sidewalk."]}
- {ask: "Is there a driveway?", options: [yes, no], says: ["There is a driveway.", "There is no driveway."]}
- {ask: "Is there a parking lot?", options: [yes, no], says: ["There is a parking lot.", "There is no parking lot."]}

# Markings
- {ask: "Are lane lines painted on the road?", options: [yes, no], says: ["The lanes are painted.", "The lanes are unpainted."]}
- {ask: "Is there a striped zebra crossing?", options: [yes, no], says: ["There is a zebra crossing.", "There is no zebra crossing."]}
- {ask: "Are arrows painted on the road?", options: [yes, no], says: ["Arrows are painted on it.", "No arrows are painted on it."]}

# Buildings
- {ask: "Are there any houses?", options: [yes, no], says: ["There are houses.", "There are no houses."]}
- {ask: "Are there few or many buildings?", options: [few, many], says: "There are {} buildings."}
- {ask: "Are there high-rise buildings?", options: [yes, no], says: ["Some are high-rises.", "None is a high-rise."]}
- {ask: "Are most roofs gray, red, brown or white?", options: [gray, red, brown, white], says: "Any roofs are mostly {}."}

# Vegetation
- {ask: "Are there few or many trees?", options: [few, many], says: "There are {} trees."}
- {ask: "Is there a forest?", options: [yes, no], says: ["There is a forest.", "There is no forest."]}
- {ask: "Are there palm trees?", options: [yes, no], says: ["There are palms.", "There are no palms."]}
- {ask: "Is there a green lawn?", options: [yes, no], says: ["There is a lawn.", "There is no lawn."]}
- {ask: "Is there an open field?", options: [yes, no], says: ["There is an open field.", "There is no open field."]}
