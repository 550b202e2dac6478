"""What the last word may become, if the learner seems to be still typing it."""

from search_core.analysis import STOP_WORDS, fold, is_unspaced
from search_core.analyzer import Analyzer
from search_core.rewrite import Alternative
from search_core.vocabulary import Vocabulary

#: The commonest few cover what most learners go on to type, and each is one more term for the engine.
_COMPLETIONS = 3
#: Below the word as it was typed, which may be whole after all.
_WEIGHT = 0.7
#: A word is read as unfinished only if a longer one is this many times commoner: "sys" is, "car" is not.
_COMMONER_ALONE = 100
_COMMONER_IN_CONTEXT = 3
#: The same for the pair that it makes with the word before it. Pairs are rarer, so a smaller lead is telling.
_COMMONER_PAIR = 25


def completions(typed: list[str], starred: bool, vocabulary: Vocabulary, analyzer: Analyzer) -> tuple[Alternative, ...]:
    last = fold(typed[-1])
    if len(last) < 2 or not last.isalpha() or is_unspaced(last):
        return ()
    bar = 0 if starred else vocabulary.count(last)
    alone = vocabulary.completions(last, _COMPLETIONS)
    if not alone or alone[0][1] <= _COMMONER_IN_CONTEXT * bar:
        return ()
    previous = fold(typed[-2]) if len(typed) > 1 else ""
    before = None if previous in STOP_WORDS else vocabulary.number(previous)
    found = []
    if before is not None:
        together = 0 if starred else vocabulary.pair_count(before, vocabulary.number(last))
        pairs = vocabulary.completions(last, _COMPLETIONS, before)
        found = [
            word
            for word, count in pairs
            if vocabulary.count(word) > _COMMONER_IN_CONTEXT * bar
            and count > _COMMONER_PAIR * together
            and (not bar or count > 1)
        ]
    if not found:
        found = [word for word, count in alone if count > _COMMONER_ALONE * bar]
    terms = {analyzer.word_terms(word): word for word in reversed(found)}
    if analyzer.word_terms(last) in terms and not starred:
        return ()
    return tuple(Alternative(word, key, "completion", _WEIGHT) for key, word in reversed(terms.items()))
