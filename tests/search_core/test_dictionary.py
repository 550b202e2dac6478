from search_core.dictionary import english_words


def test_the_english_word_list_has_rare_words_and_no_common_misspellings():
    words = set(english_words())
    assert {"receive", "violin", "thermodynamics", "palaeontology"} <= words
    assert words.isdisjoint({"recieve", "seperate", "definately"})
