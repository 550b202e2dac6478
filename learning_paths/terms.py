"""The terms of a catalogue, each with its variants merged, and the terms that a stated prerequisite names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from learning_paths.grouping import Need, grouped
from learning_paths.references import Reference, References
from learning_paths.stated import Form, Statement
from search_core.analysis import STOP_WORDS, name_key, singular, words, words_and_breaks
from search_core.corpus import LARGE
from search_core.course import Course
from search_core.knowledge.entity import Entity
from search_core.names import NameFinder, name_keys

#: A prerequisite that the catalogue has no term for becomes one only if it is short enough to be a name.
_MAX_NEW_WORDS = 3
#: A longer piece between commas is talk, and no name of a prerequisite.
_MAX_PART_WORDS = 10
#: Words that surround the name of a prerequisite and are no part of it.
_FILLER = frozenset(
    """a an the some any at least little good solid strong sound basic basics elementary introductory
    intermediate advanced working prior previous general knowledge experience familiarity familiar
    comfortable background understanding grounding proficiency skill course concept fundamental level
    equivalent similar completion completed credit concurrent registration especially particularly
    including preferably ideally such as like both e g i etc also plus of in with you know have
    that are how to use using one two three year semester high school college undergraduate graduate
    able ability learn recommended required optional helpful related topic
    more before beyond taking first complete specialization specialisation objective material content module lesson
    class successful successfully completing competent proficient confident understand awareness grasp exposure
    foundational foundation core all other another following either preferred must need will already four five
    earlier study six hour freshman university well very just only additional coursework assumed expected needed
    necessary essential knowing learned covered introduced taught principle methodology tool technique
    le la les l un une de des du d en connaissance base notion cour el los las conocimiento basico""".split()  # noqa: SIM905
)
#: No name of a subject has one of these.
_NO_NAME = re.compile(
    r"\b(?:second|third|fourth|fifth|last|next|above|below|after|among|within|others?|may|might|each|every|better|total"
    r"|same|these|those|please|see|sequence|series|prerequisites?|account|card|access|demonstrated"
    r"|areas?|potential|attitude|competence|issues"
    r"|(?!assembly|family|supply|anomaly)\w{3,}ly)\b|(?<!e)ed$|^\w$",
    re.IGNORECASE,
)
#: An item with one of these is about who may enrol, and not about what they know.
_CONSENT = re.compile(r"\b(?:consent|permission|approv|standing|restrict|enrol|admission|admitted)", re.IGNORECASE)
_RULES = re.compile(
    r"\b(?:curiosity|enthusias|passion|motivation|major|minor\b|hours|instructor"
    r"|student|senior|junior|sophomore|placement|departm|status|only|phase|curricul|acceptance|program\b|orientation"
    r"|practicum|campus|year\b|gpa|grade|\w*classm[ae]n|requirement|score|advis[eo]r|director|faculty|audition|degree"
    r"|registration|submission|proposal|open to|work experience|priority"
    r"|(?:college|school) of|form\b|schedule|graduate\b"
    r"|computer\b(?! \w)|internet (?:access|conn)|desire|willing|interest)",
    re.IGNORECASE,
)
#: These lead up to a subject, though they have the words of a rule.
_AMOUNT = re.compile(
    r"^.*?\b(?:hours?|units?|years?|semesters?|courses?|coursework) (?:of|in) (?!residence|work|the\b)(?=.)"
    r"|^(?:[\w'’-]+ ){0,3}(?:knowledge|understanding|grasp) of |^.*\byears? (?=\w+ experience)"
    r"|^(?:that )?(?:students|learners|you) (?:should|must|need|are expected to|are|have)\b",
    re.IGNORECASE,
)
_KNOWS = re.compile(r"\b(?:knowledge|familiar|background|proficien|understanding|courses? in)", re.IGNORECASE)
#: From here on a clause says what a prerequisite is for.
_PURPOSE = re.compile(
    r"\b(?:in order to|before|prior to|(?:would|will) be|(?:is|are) (?:\w+ly )?(?:helpful|useful|recommended|required)"
    r"|which|where|so as|by \w+ing|as (?:we|you|they|it|is)"
    r"|(?<!how )(?<!able )(?<!ability )(?<!exposure )(?<!introduction )(?<!expected )(?<!similar )(?<!equivalent )"
    r"(?<!restricted )(?<!open )(?<!need )(?<!up )(?<!you )(?<!ready )(?<!admission )"
    r"(?<!beginner )(?<!basic )(?<!intermediate )to(?= (?-i:[a-z]))"
    r"|while|and (?:\w+ly )?(?:is|will|goes|enhances|extends|expands|explores|introduces|teaches|covers|focuses"
    r"|provides|emphasi[sz]es"
    r"|\w+(?:ces|des|ers|nds|ores|ches|uses)(?= (?:the|an?|you|on|how|students)\b)))\b[^;•\n\ufffd\ue000-\uf8ff]*",
    re.IGNORECASE,
)
#: The series that the earlier courses belong to is no prerequisite itself.
_OWN_SERIES = re.compile(
    r"(\b[Cc]ourses?(?: \w+| \d \w+ \d)?) (?:in|of) (?:the|this|our) "
    r"(?:[A-Z][^,;.]{0,80}? (?:[Ss]peciali[sz]ation|Certificate|[Ss]eries)|[Ss]peciali[sz]ation [\"“][^\"”]*[\"”])"
)
#: While a statement is split into items, a private-use character stands for each course that it names.
_FIRST_MARK = 0xE000
_MARK = re.compile("[\ue000-\uf8ff]")
_PAIR = re.compile(r"(\w+) and (\w+)")
_ASIDE = re.compile(r"(?<=[\w\ue000-\uf8ff]) ?\(([^()]*)\)")

_EXAMPLES = re.compile(r"^(?:e\.g\.|such as|like|for example)[, ]+|,? etc\.?$")


class Terms:
    def __init__(self, courses: Sequence[Course], keywords: Iterable[str], entities: Iterable[Entity]) -> None:
        self.labels: list[str] = []
        #: By `name_key`. An abbreviation that is also a word is in capitals.
        self.names: dict[str, int] = {}
        #: Terms that stand for a course of the catalogue, which only its runs explain.
        self.courses: dict[int, list[int]] = {}
        #: Rows and terms of the stated needs that were found among other words, and so may be no subject at all.
        self.in_passing: set[tuple[int, int]] = set()
        #: Rows and terms of the needs that a list or prose names, where a hint may name no need at all.
        self.asked_for: set[tuple[int, int]] = set()
        self._outright: set[tuple[int, int]] = set()
        self._catalogue = courses
        self._institutions: set[int] = set()
        self._add_entities(list(entities))
        self._entity_count = len(self.labels)
        tags = Counter(skill for course in courses for skill in course.skills)
        least, empty = 3 if len(courses) >= LARGE else 1, _FILLER | STOP_WORDS
        for text in (*keywords, *(skill for skill, count in tags.items() if count >= least)):
            own = name_key(text).split()
            # "knowledge of C#" would hide "C#".
            if (
                _has_letters(text)
                and own[:1] != ["learn"]
                and not empty.issuperset(own)
                and not (empty.issuperset(own[:2]) and STOP_WORDS.intersection(own[1:2]))
            ):
                self._add(text)
        self._finder = NameFinder(self.names)
        self._heads = {name.rpartition(" ")[2] for name in self.names if " " in name}
        self._references = References(courses, self.names)
        self._numbers: dict[object, int] = {}

    def needs(self, statement: Statement, row: int) -> list[Need]:
        """A prerequisite that is no term yet becomes one, so that it can be listed even if nothing explains it."""
        text, form = _OWN_SERIES.sub(r"\1", _MARK.sub(";", statement.text)).strip(" ."), statement.form
        if form is Form.LIST and (whole := self._references.whole(text, row)):
            return [(self._course(whole),)]
        named = self._references.within(text, row)
        for at, (start, end, _) in reversed(list(enumerate(named))):
            text = f"{text[:start]}{chr(_FIRST_MARK + at)}{text[end:]}"
        after_rule = is_restricted = False
        manner = Form.PROSE if form is Form.LIST and _is_wordy(text) else form

        def read(item: str, joint: str) -> list[int]:
            nonlocal after_rule, is_restricted
            if marks := _MARK.findall(item):
                after_rule = False
                references = (named[ord(mark) - _FIRST_MARK][2] for mark in marks)
                return [self._course(one) for one in references if row not in one.rows]
            if form is Form.LIST and (listed := self._references.by_id(item, row)):
                return [self._course(listed)]
            subject = _AMOUNT.sub("", item)
            # A rule runs on, as in "standing in Art and Design" and "consent of instructor, dean, or chair".
            runs_on = after_rule and joint != ";" and subject == item and not _KNOWS.search(item)
            is_rule = self._is_rule(subject)
            is_restricted |= "restricted to" in item.lower()
            after_rule = is_rule or runs_on
            if is_rule or is_restricted or (runs_on and joint != ",") or (named and form is Form.HINT):
                return []
            terms = self._named_in(subject, row, Form.HINT if runs_on else manner)
            if form is not Form.HINT and not runs_on:
                self.asked_for.update((row, term) for term in terms)
            # Beside a named course, other words are its title, or say what this one adds.
            return [term for term in terms if not named or (row, term) not in self.in_passing]

        return grouped(_PURPOSE.sub("", _ASIDE.sub(_aside, _PAIR.sub(self._joined, text))), read)

    def _joined(self, pair: re.Match[str]) -> str:
        """Hyphens keep a name such as "supply and demand" from being split into two items."""
        is_name = self._is_entity(pair[0])
        is_list = all(map(self._is_entity, pair.groups()))
        return "-and-".join(pair.groups()) if is_name and not is_list else pair[0]

    def _is_entity(self, text: str) -> bool:
        return self.names.get(name_key(text), self._entity_count) < self._entity_count

    def _is_rule(self, item: str) -> bool:
        """A subject such as "curriculum design" has the word of a rule, and is none."""
        is_subject = " " in item and self._is_entity(item)
        return bool(_CONSENT.search(item) or (_RULES.search(item) and not is_subject))

    def _named_in(self, item: str, row: int, form: Form) -> list[int]:
        typed = words_and_breaks(item)
        keys = list(map(singular, typed))
        telling = [
            at for at, key in enumerate(keys) if _has_letters(key) and key not in _FILLER and key not in STOP_WORDS
        ]
        known = [one for one in self._known(typed) if any(one[0] <= at < one[1] for at in telling)]
        known = [one for one in known if one[2] not in self._institutions]
        known = [one for one in known if not self._references.is_department(" ".join(typed[one[0] : one[1]]), row)]
        if form is Form.HINT:
            own = f" {name_key(' , '.join((self._catalogue[row].title, *self._catalogue[row].skills)))} "
            known = [one for one in known if f" {name_key(self.labels[one[2]])} " not in own]
        elif telling and len(item.split()) <= _MAX_PART_WORDS:
            start, end = telling[0], telling[-1] + 1
            name = " ".join(typed[start:end])
            # "quantum mechanics" is not "mechanics", but "writing functions" is "functions".
            if whole := [one for one in known if one[0] <= start + keys[start].endswith("ing") and one[1] >= end]:
                low, high, term = whole[-1]
                if not _NO_NAME.search(name) or name.isupper():
                    is_doubtful = form is Form.PROSE and high - low == 1 and typed[low].islower()
                    return self._noted([term], row, in_passing=is_doubtful)
            elif (
                end - start == len(telling)
                and name in item
                and "how to" not in item
                and self._is_new_name(name, form, known, typed)
            ):
                return self._noted([self._add(name)], row, in_passing=False)
        # In "the Linux operating system", the second name only says what the first is.
        ends = {high for low, high, _ in known if not typed[low].islower()}
        known = [one for one in known if one[0] not in ends or not typed[one[0]].islower()]
        terms = [term for low, high, term in known if self._stands_out(typed[low:high], term)]
        return self._noted(terms, row, in_passing=True)

    def _noted(self, terms: list[int], row: int, *, in_passing: bool) -> list[int]:
        """A term that a course names outright once is not in doubt, however else it mentions it."""
        pairs = {(row, term) for term in terms}
        if in_passing:
            self.in_passing |= pairs - self._outright
        else:
            self._outright |= pairs
            self.in_passing -= pairs
        return terms

    def _is_new_name(self, name: str, form: Form, known: list[tuple[int, int, int]], typed: list[str]) -> bool:
        """A large catalogue has a term for each subject of one word, and for others that end as a longer one does."""
        keys = name_key(name).split()
        if len(keys) > _MAX_NEW_WORDS or _NO_NAME.search(name) or (form is Form.PROSE and (known or len(keys) == 1)):
            return False
        # "Python scripting" asks for Python, and "machine learning theory" for machine learning.
        if any(
            high - low > 1 or not (typed[low].islower() or self.labels[term].islower()) for low, high, term in known
        ):
            return False
        return len(self._catalogue) < LARGE or (len(keys) > 1 and keys[-1] in self._heads)

    def _stands_out(self, typed: list[str], term: int) -> bool:
        """Among other words, a keyword of one plain word is seldom meant as a subject."""
        is_plain = len(typed) == 1 and typed[0].islower() and term >= self._entity_count
        return not is_plain or len(self._catalogue) < LARGE

    def _known(self, typed: list[str]) -> list[tuple[int, int, int]]:
        """The start, end and term of each name in the words, the longest winning an overlap."""
        keys = name_keys(typed, self.names)
        known: list[tuple[int, int, int]] = []
        for start, end, name in self._finder.find(keys):
            if not known or start >= known[-1][1]:
                known.append((start, end, self.names[name]))
        return known

    def split_lists(self) -> None:
        """A keyword such as "derivatives and integrals" would hide the two terms that it joins."""
        joined = [name for name in self.names if " and " in name]
        for name in joined:
            if all(part in self.names for part in name.split(" and ")):
                del self.names[name]

    def _course(self, reference: Reference) -> int:
        """The term has no name, so no course teaches it by mentioning it."""
        if (number := self._numbers.setdefault(reference.rows or reference.key, len(self.labels))) == len(self.labels):
            self.labels.append(reference.label)
            if reference.rows:
                self.courses[number] = list(reference.rows)
        return number

    def _add(self, label: str) -> int:
        if (number := self.names.setdefault(name_key(label), len(self.labels))) == len(self.labels):
            self.labels.append(label)
        return number

    def _add_entities(self, entities: list[Entity]) -> None:
        """An alias joins its entity's term, unless it is the name or the alias of another."""
        entities = [entity for entity in entities if _has_letters(entity.name) and entity.type != "course code"]
        numbers = [self._add(entity.name) for entity in entities]
        firsts = dict(zip(numbers[::-1], entities[::-1], strict=True))
        self._institutions = {number for number, one in firsts.items() if one.type in ("organisation", "place")}
        meanings: dict[str, set[int]] = defaultdict(set)
        for entity, number in zip(entities, numbers, strict=True):
            for alias in entity.aliases:
                meanings[alias if alias.isupper() and words(alias) == [alias] else name_key(alias)].add(number)
        self.names |= {key: own.pop() for key, own in meanings.items() if len(own) == 1 and key not in self.names}


def _aside(match: re.Match[str]) -> str:
    """After a course, brackets give an alternative or a remark. After a subject, they may name more subjects."""
    lead, inside = match.string[: match.start()], match[1]
    if inside.startswith("or "):
        return f" {inside}"
    if _MARK.match(lead[-1]):
        return f" or {inside}" if _MARK.fullmatch(inside) else ""
    if inside == "".join(word[0] for word in words(lead)[-len(inside) :]).upper():
        return ""
    if _EXAMPLES.search(inside) and not inside.islower():
        return f" (one of {_EXAMPLES.sub('', inside)})"
    return f" ({inside})" if _MARK.search(inside) or not inside.islower() else ""


def _is_wordy(text: str) -> bool:
    """A list with whole sentences for items has other words among its prerequisites, as prose does."""
    return any(len(part.split()) > _MAX_PART_WORDS for part in re.split(r"[,;|\n]|\band\b|\bor\b", text))


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
