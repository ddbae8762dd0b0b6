"""The words that a picture shows and does not show, which a sentence encoder draws from examples."""

import gzip
import json
from collections import Counter

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from spellchecker import SpellChecker

from drivecap.files import atomic
from drivecap.maneuvers.language.reader.spelling import VISIBLE_WORDS_PATH
from drivecap.models.sentences import embed_sentences

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_COMMONEST = 30_000
_AT_ONCE = 500
_SURELY_SEEN = 0.3
_SURELY_UNSEEN = 0.8
# Both lists are model-labelled. The first has events, order, time, distance, logic, intent and judgement.
UNSEEN = """
illegal illegally legal lawful unlawful safe safely reckless recklessly careless carelessly erratic drunk
distracted distraction drowsy tired fatigue asleep angry rage impatient rude polite stupid crazy bad badly
good poorly wrong wrongly proper properly improper unusual rare interesting unexpected unexpectedly weird
strange odd normal typical common smooth smoothly gentle gently careful late early earlier later first last
second third previous previously next recent recently today yesterday tomorrow tonight monday tuesday
wednesday thursday friday saturday sunday january february april june july august september october november
december week weeks weekend weekday weekly month months year years daily hourly hour hours minute minutes
seconds date ago since till pm rush schedule shift briefly brief temporarily constantly continuously
repeatedly repeated twice thrice again always often sometimes usually rarely seldom frequently already still
yet soon eventually finally initially instantly suddenly meanwhile throughout closest nearest farthest
furthest fastest slowest longest shortest worst best most least more less fewer faster slower closer farther
further nearer longer shorter harder quicker than far distant mile miles meters kilometers length threshold
limit average percent unless whether because although though however therefore otherwise despite except either
neither nor should would must might may will shall cannot why how whom maybe perhaps probably possibly likely
apparently almost nearly barely hardly enough exactly yield yields yielding yielded fail fails failed failure
force forcing cause caused refuse refused ignore ignoring obey violate violation violating offence offense
fault blame guilty responsible liable penalty fined fine ticketed warned warning alert alarm alerted intend
intends intention intentionally deliberately purpose wants trying tries attempt attempts attempted decide
decides hesitate hesitates hesitating hesitation notice noticed expect predict predicted anticipate plan
planned abort aborted cancelled forgot think reverse reversing weave weaves weaving wobble wobbling wander
wandering zigzag skid skids skidding slip spinning fishtail fishtailing jackknife hydroplaning aquaplaning
oversteer lurch jerk jerky jolt shake bounce flip overturn rollover departs departure arriving arrives leaves
leaving exiting entering returning resumes continues diverge converging overshoot undershoot lose loses losing
racing chasing flee escape rushing hurry cornering maneuvering steering overtook dodging stall dwell linger
loitering honk honks honking horn beep shout shouting swearing noise sound loud audio signaling signalling
indicating indicate blinking flashing activation activates activated engage engaged disengage disengagement
takeover intervention override autopilot enabled disabled occluded occlusion hidden unseen missed false
positive negative error detection confidence sensor lidar radar software version firmware unprotected
protected permitted allowed prohibited priority compliance efficiency delay delayed rate ratio score metric
count volume named id number owner employee customer insurance claim route location coordinates similar
different same compare sorted rank change lateral longitudinal relative velocity momentum direction angle yaw
offset deviation reaction response behavior behaviour pattern
"""
SEEN = """
tree trees bush hedge grass field fields forest woods palm flowers leaves hill hills mountain mountains desert
river lake sea beach coast sky cloud clouds moon shadow shadows reflection puddle puddles flood flooded mud
muddy dust dusty smoke fire ice slush hail building buildings house houses shop shops store church school
hospital station tower skyscraper warehouse factory garage barn hotel restaurant cafe pub bank mall
supermarket market stadium park playground farm village neighborhood airport harbor campus plaza wall fence
gate barrier guardrail railing railings pole lamppost post bench bin dumpster hydrant mailbox billboard
advertisement advert poster banner flag logo graffiti mural statue fountain scaffolding crane excavator
bulldozer tractor forklift digger roller kerb curb gutter drain manhole pothole potholes asphalt tarmac gravel
dirt cobblestone cobbled brick concrete paved unpaved cracked median island verge shoulder driveway alley lane
lanes arrow arrows symbol stripe stripes hatching chevron grid box line lines toll booth curve curved curvy
bend winding narrow wide steep uphill downhill slope flat empty deserted quiet busy crowded clear open police
ambulance firetruck tanker garbage delivery postal military tow flatbed cement refuse rickshaw camper caravan
motorhome double decker sports vintage classic old new modern electric luxury small large big little tall
short long huge tiny compact dirty clean shiny rusty damaged wrecked dented burning overturned striped painted
colorful colored bright dim pale glowing lit unlit blurry blurred grainy foggy hazy sunlight headlights
headlight taillights lights lamp lamps neon windshield windscreen wiper wipers mirror hood bonnet dashboard
roof rack door doors window windows wheel wheels tire tyre trunk boot bumper plate ladder cargo load container
logs umbrella backpack bag bags suitcase luggage trolley cart helmet hat cap jacket coat vest shirt dress
uniform jeans shorts hoodie scarf phone cane crutches leash ball balloon elderly young baby toddler teenager
family couple tourist student officer policeman soldier wearing carrying holding sitting lying leaning
kneeling waving pointing loading unloading boarding lined covered surrounded hanging horse cow cattle sheep
deer cat bird birds goat elephant giraffe monkey camel helicopter airplane boat ship balloon kite overhead
aerial view background foreground sunny sunlit winter autumn summer spring scenic industrial commercial
historic wooden metal glass plastic stone yellow purple gold triangular round square circular diamond letters
text writing word wires cables toyota ford honda tesla bmw mercedes volvo london india american christmas
parade construction works debris litter rubbish sand rocks
"""


@click.command()
def main() -> None:
    """Remake the reader's lists of words that a picture shows, and does not."""
    examples = dict.fromkeys(SEEN.split(), False) | dict.fromkeys(UNSEEN.split(), True)
    counts = Counter(SpellChecker().word_frequency.dictionary)
    common = [word for word, _ in counts.most_common(_COMMONEST) if word.isalpha()]
    words = list(dict.fromkeys([*examples, *common]))
    vectors = np.concatenate(
        [embed_sentences(_ENCODER, words[at : at + _AT_ONCE]) for at in range(0, len(words), _AT_ONCE)]
    )
    model = LogisticRegression(C=10).fit(vectors[: len(examples)], list(examples.values()))
    chances = model.predict_proba(vectors)[:, 1]
    chances[: len(examples)] = list(examples.values())
    chosen = {"seen": chances < _SURELY_SEEN, "unseen": chances > _SURELY_UNSEEN}
    lists = {name: sorted(np.array(words)[is_one].tolist()) for name, is_one in chosen.items()}
    lists["never"] = sorted(UNSEEN.split())
    with atomic(VISIBLE_WORDS_PATH) as scratch:
        scratch.write_bytes(gzip.compress(json.dumps(lists).encode(), mtime=0))
    click.echo(
        f"Of {len(words):,} words, {len(lists['seen']):,} are seen and {len(lists['unseen']):,} are not."
    )
