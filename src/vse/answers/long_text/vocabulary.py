"""Small classes of English words that show what a sentence does. None of them names a thing: any noun may be one."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BE = _words("is are was were be been being 's 're")
NEGATIONS = _words("no not n't never without neither nor cannot")
CLAUSE_OPENERS = _words("but while whereas although though however yet because ; :")
ABBREVIATIONS = _words("mr mrs ms dr st mt vs approx e.g i.e")

MODALS = _words("may might could would")
# A hedge makes a claim less sure, and it is still a claim.
HEDGES = _words("maybe perhaps possibly probably likely presumably potentially apparently seemingly")
SEEMING = _words("seem seems seemed appear appears appeared appearing look looks")
# What follows these is supposed or concluded, and not said to be in the picture.
GUESSES = MODALS | _words(
    "unlikely suggest suggests suggesting suggested imply implies implying if whether typically usually"
)
SUBJECT_PRONOUNS = _words("it they he she there this")
# With the vague words and those for the picture, these make up sentences that say nothing that can be seen.
MOOD_AND_COURTESY = _words("""
    mood atmosphere ambiance ambience vibe feel feeling feels sense essence tone overall
    sure certainly course description describe detailed caption hope helps help let know need details questions please
    do does have can will see
""")

QUANTIFIERS = _words("several many few some various multiple numerous both all dozens")
DEFINITE = _words("the this that these those his her its their")
UNCOUNTED = _words(
    "grass water snow sand food dirt hair traffic furniture luggage clothing equipment smoke rain sunlight"
)
POSTURES = _words("sit stand lie rest hang")
NUMBER_BOUNDS = _words("least most than about around approximately nearly almost over up")
EXACT_BEFORE_ONE = _words("only just exactly is")

PLACES = _words("left right top bottom center centre middle foreground background")
PICTURE = _words("image picture photo photograph frame shot scene view close-up closeup snapshot painting drawing")
# "A group of people" claims the people.
COLLECTIONS = _words("""
    group pair couple number variety array assortment lot lots bunch collection set row line pile stack piece slice herd
    flock crowd team mix selection range series kind type sort plenty total dozen cluster sign trace
""")
NOT_THINGS = PLACES | _words("""
    side corner edge end front back rear part area portion section half space spot place location distance direction
    setting environment surroundings context detail element feature item object thing something anything nothing
    everything one other another rest focus subject aspect effect sense feel feeling mood atmosphere vibe essence tone
    touch look style design theme beauty charm joy fun pleasure comfort energy interest spirit life way manner time
    moment day hour turn use purpose order case fact addition progress process action activity event task effort skill
    strategy ability size shape color colour shade height level angle perspective contrast depth pattern viewer caption
    description text word letter work play enjoyment control help care match game sport sports trip journey adventure
    break friendship relationship companionship sportsmanship outcome flight spectacle name age mid-air motion ride need
    leisure
""")
ABSTRACT_ENDINGS = ("ness", "ism", "ity", "ence", "ance", "ency", "ancy", "tion", "sion", "ment")
CONCRETE_DESPITE_ENDING = _words("""
    harness witness prism city fence audience residence ambulance appliance entrance station intersection decoration
    vegetation lotion television mansion monument pavement instrument equipment apartment basement ornament document
    garment cement condiment advertisement compartment
""")

# Adjectives that are checked apart from their noun. Any other stays in the thing's name, as in "a wild boar".
VISIBLE_QUALITIES = _words("""
    red orange yellow green blue purple pink brown black white gray grey beige tan silver gold golden blond blonde dark
    bright light-colored dark-colored colorful colourful striped spotted checkered plaid
    big large small little tiny huge giant oversized tall short long wide narrow thin thick round square rectangular
    wooden metal metallic plastic leather concrete brick ceramic stainless grassy snowy sandy rocky cloudy sunny
    young old older younger elderly new modern vintage antique empty full open closed
    wet dry clean dirty broken ripe bald
""")
# Adjectives of mood, rank and place in the picture, which claim nothing that can be seen.
VAGUE = _words("""
    beautiful lovely nice pretty cute adorable elegant stunning charming cozy peaceful serene calm quiet lively vibrant
    busy bustling exciting fun enjoyable great good perfect unique interesting delicious happy cheerful friendly dynamic
    energetic impressive picturesque scenic pleasant comfortable inviting relaxing majestic lush dramatic competitive
    main overall typical different same similar other additional second third first last only various several multiple
    numerous many few more most own single nearby visible present prominent entire whole total certain particular
    upper lower left right middle central far close closer closest further farther distant smaller larger bigger
    largest smallest biggest nearest intense unusual
""")

SPATIAL = (
    "on top of", "in front of", "to the left of", "to the right of", "next to", "close to", "on", "in", "inside",
    "under", "underneath", "beneath", "below", "above", "behind", "beside", "near", "atop", "against",
)  # fmt: skip
# They only say that a thing is somewhere, so the claim is in what follows them.
PLACING = _words("""
    located positioned placed situated seen found visible present scattered spread set mounted arranged displayed can
    also there
""")
# Verbs for what the picture or the writer does, and for what nobody can see being done.
UNSEEN_DOINGS = _words("""
    showing shows featuring features depicting depicts capturing captures displaying displays showcasing showcases
    portraying portrays presenting presents containing contains including includes consisting consists surrounding
    creating creates adding adds making makes giving gives providing provides offering offers indicating indicates
    highlighting highlights emphasizing contributing enhancing ensuring allowing allows enjoying enjoys experiencing
    engaging engages participating focusing trying attempting preparing having has being appearing appears getting
    taking occupying occupies filling fills ranging varying serving serves demonstrating does says reads saying
""")
SAYING = _words("says reads saying reading said labeled labelled word words text")


# Those who do things. A verb after "a man on a sofa" is not about the sofa.
DOERS = _words("""
    man men woman women person people boy girl child children kid lady ladies guy baby babies toddler couple group crowd
    family player skier surfer skateboarder snowboarder rider batter catcher pitcher umpire officer worker student chef
    adult teenager gentleman male female someone friend passenger pedestrian spectator tourist vendor animal dog cat
    horse cow sheep elephant giraffe zebra bird bear
""")
COVERING = _words("covered dressed coated wrapped clad bathed drenched smothered")
NO_THINGS_ALONE = _words("someone somebody something everyone close way big small little old fold")
