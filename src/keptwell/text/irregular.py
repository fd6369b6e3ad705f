"""English forms that a stemmer cannot join: "bought" should be found by "buy".

Forms that are also other common words (left, saw, found, lay, bit, rose) are left out.
"""

_FORMS = """
    become became; begin began begun; bend bent; blow blew blown; break broke broken; bring brought; build built;
    burn burnt; buy bought; catch caught; child children; choose chose chosen; come came; deal dealt; dig dug;
    draw drew drawn; drink drank drunk; drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt;
    fight fought; fly flew flown; foot feet; forget forgot forgotten; freeze froze frozen; get got gotten;
    give gave given; go went gone goes; grow grew grown; hang hung; hear heard; hide hid hidden; hold held;
    index indices; keep kept; know knew known; lead led; learn learnt; lend lent; lose lost; make made; man men;
    mean meant; meet met; mouse mice; override overrode overridden; pay paid; rebuild rebuilt;
    rewrite rewrote rewritten; ride rode ridden; run ran; say said; see seen; seek sought; sell sold; send sent;
    shoot shot; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken; spend spent;
    stand stood; steal stole stolen; stick stuck; swim swam swum; take took taken; teach taught; tell told;
    think thought; throw threw thrown; tooth teeth; understand understood; wake woke woken; wear wore worn; win won;
    woman women; write wrote written
"""
BASE_FORMS = {form: words[0] for words in map(str.split, _FORMS.split(";")) for form in words[1:]}
