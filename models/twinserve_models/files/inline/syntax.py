"""Each syntax that may stand inside prose, as a verbose regular expression.

Only what has spaces inside it, or a part to play in the sentence, needs a place here. The scanner
carries any other token that is no word or figure. Repeats are bounded, so searches stay linear.
"""

from twinserve_models.files.inline.slots import SLOTS


def _balanced(opening: str, closing: str, depth: int = 3) -> str:
    inner = f"|{_balanced(opening, closing, depth - 1)}" if depth > 1 else ""
    return rf"\{opening}(?:[^\{opening}\{closing}\n]{{1,200}}+{inner}){{0,12}}+\{closing}"


def template_tag(barred: str = "") -> str:
    """Of Liquid, Jinja, Hugo, ERB or PHP. A search ends at the next opening, so none rereads."""
    return rf"""(?:
        \{{\{{ (?:[^{{}}{barred}] | \{{(?!\{{) | \}}(?!\}}))*+ \}}\}}\}}?
        | \{{% (?:[^%{barred}] | (?<!\{{)%(?!\}}))*+ %\}}
        | <% (?:[^%{barred}] | (?<!<)%(?!>))*+ %>
        | <\?(?:php|=) (?:[^?{barred}] | (?<!<)\?(?!>))*+ \?> )
    """


_TEMPLATE_TAG = template_tag(barred=r"\n")
# C's and its heirs', with strftime's flags. `50%-off` and `100%ig` are prose, as is `% de`.
PRINTF = r"""
    (?!(?<=\d)%[a-zA-Z]{2}|(?<=\d)%-[a-zA-Z]{2}|%-[a-zA-Z]{4})
    %(?:(?P<position>\d{1,2})\$ | \((?P<name>[^()%]{1,80})\))?
    (?:(?!0[-,'])[-+0\#,'^_]{1,3} | (?<![\w}%]%)(?<!\d\s%)\ (?=[\d.]{0,6}[df](?![\w'’])))?
    (?:\d{1,3}|\*(?:\d\$)?)? (?:\.(?:\d{1,3}|\*(?:\d\$)?))?
    (?P<conversion> (?:hh?|ll?|[zjLqI])?[diouxXfeEgGcs] | t[a-zA-Z] | [a-zA-Z@] | <PRI\w{1,12}>)
"""
# What a program replaces with a value.
ARGUMENT = rf"""
    (?=[%{{$<@\#]) (?:
    %% | %(?!(?:hh?|ll?|z)[diux]%)[A-Za-z_][\w.]{{1,80}}%(?![\w%(]|[-.]?[\d*])  # Symfony
    | %<(?!PRI)\w{{1,80}}>[\d.]{{0,6}}[a-z]? | %L\d{{1,2}} | {PRINTF} | %\d{{1,2}}(?![\d$])
    | [$%\#]?{_balanced("{", "}")}
    | (?=<[%?]=){_TEMPLATE_TAG}
    | \$t{_balanced("(", ")")} | @(?:\.\w{{1,20}})?:(?:[\w.]{{0,200}}\w|{_balanced("(", ")")})
    | \$\w{{1,80}}\$ | \$[A-Za-z_]\w* )
"""
# How a choice of ICU's opens.
CHOICE = (
    r"\{\s*+(?P<subject>[\w.-]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,"
    r"\s*+(?P<offset>offset:\s*+\d+)?"
)
# In a program's message these are arguments too. In running text they are prose.
MESSAGE_ARGUMENT = r"""
    (?<![\w:]):[a-z_]{2,80}\b(?!:) | \$[1-9](?![\d$]|[.,]\d)
    | <<[^<>\n]{1,80}>> | (?<![\w-])--?[A-Za-z][\w-]*
    | '(?:[{}<>]{1,2}|</?\w{1,40}>)'  # ICU's quotes
"""
CODE = rf"""
    <(?P<literal>code|kbd|pre|samp|tt)\b[^<>]{{0,300}}>.{{0,300}}?</(?P=literal)>
    | `[^`'\s]{{1,100}}'(?![^`\s]{{0,100}}`) | (?::[\w:]{{1,20}}:)?``?[^`\n]{{1,300}}``?_{{0,2}}
    | \b(?:[a-z][a-z0-9+]{{1,15}}://|www\.)[^\s<>"{SLOTS}]*[^\s<>".,;:!?)\]'”»“{SLOTS}]
    | (?<!\w)(?:\|\w[\w.-]{{0,80}}\||__\w{{1,80}}__|:[a-z][a-z0-9_]{{1,40}}:)(?![\w:`])
    | (?<!\w)[$@\#][\w.]{{0,40}}{_balanced("(", ")")}
    | \[\[[^\[\]\n]{{1,200}}\]\] | \(\([^()\n]{{1,80}}\)\) | \[X\d{{1,6}}X\]
    | \b[a-zA-Z]\ (?:[<>=!]?=|[<>])\ (?:-?\d+|[b-z])(?![.,]?\w)
"""
COMPARISON = r"(?<!\S)(?:[<>=!]?=|[<>≤≥≠])\ \d+(?![.,:]?\w|\ \d)"
# HTML's and React's, BBCode's, and Markdown's links and emphasis.
TAG = r"""
    <(?P<closes>/?)(?P<element>\d{1,4}(?=\ ?/?>)|[^\W\d][\w:.-]{0,40})
        (?:\s(?:"[^"\n]{0,1000}+"|[^<>"]{1,200}+){0,40}+)?/?>
    | \[(?P<ends>/?)(?P<bracketed>[\w.-]{1,80})(?:(?:=|\ \w{1,40}=)[^\[\]\n]{1,300})?\](?!\()
    | (?P<link>!?\[(?=[^\[\]\n]{1,300}+\]\([^()\s]{1,1000}+\)) | \]\([^()\s]{1,1000}+\))
    | (?<![\w*~])(?P<stress>\*{1,3}|__?|~~)(?=[^\s*_~.,])
    | (?<![\s*_~])(?P<unstress>\*{1,3}|__?|~~)(?![\w*~])
"""
# No sentence runs on through one of these elements.
BLOCK = r"""
    p|div|br|hr|h[1-6]|[uod]l|li|d[td]|table|t[rdh]|thead|tbody|blockquote|pre|section
    |article|header|footer|nav|html|head|body
"""
# A template's statements, reStructuredText's `::`, and what parts the forms of a plural in
# vue-i18n, Laravel and i18next.
BREAK = rf"""
    (?=\{{%|<%(?!=|\w>)|<\?php){_TEMPLATE_TAG} | (?<!:)::(?=\s|$)
    | (?:\|\ ?|^(?=.{{1,500}}\|))
      (?:[\[\]]-?\w{{1,9}},\ ?[\w*+]{{1,9}}[\[\]]|\{{\d{{1,9}}\}}(?=\ \w))
    | (?:\];\ ?|^)\(\d{{1,9}}(?:-\w{{1,9}})?\)\[ | \];$
"""
# Entities, comments, a footnote's number, smileys, controls, and Unicode's blocks of symbols.
MARK = r"""
    &\#?\w{2,10}; | <!--.{0,300}?--> | (?<=[^\W\d]{4})<\w{1,8}>[\d*†,]{1,8}</\w{1,8}>(?!\w)
    | (?<!\S)[:;]-?[()DP](?!\S) | \x1b\[[\d;]{0,20}m | [0-9\#*]\ufe0f?\u20e3
    | [\0-\x08\x1b©®™•†‡¶¦¬‼⁉\u2190-\u2211\u2213-\u2bff\ue000-\uf8ff\U0001f000-\U0001faff]
      [\u2190-\u2bff\U0001f000-\U0001faff\u200d\ufe0f\U000e0020-\U000e007f]*
"""
