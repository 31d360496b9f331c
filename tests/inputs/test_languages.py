import pytest

from ray_ser.inputs.languages import language_code

WRITTEN = {
    "es": [
        "es",
        "ES",
        "es-MX",
        "es_419",
        "spa",
        "Spanish",
        "Español",
        "espanol",
        "Spanish (Mexico)",
        "Spanisch",
    ],
    "en": ["en-US", "eng", "US English", "English - UK", "Inglés"],
    "de": ["ger", "deu", "Deutsch"],
    "zh": ["zh-Hans-CN", "cmn", "Mandarin", "中文"],
    "ru": ["Русский"],
    "he": ["iw"],
    "tl": ["tl", "fil", "Tagalog", "Filipino"],
    "no": ["no", "nb-NO", "Norwegian"],
    "yue": ["Cantonese"],
    None: ["", "7", "xx", "NA", "und", "Other", "Python", "English/Spanish", "Non-English", "en/es"],
}


@pytest.mark.parametrize("code", WRITTEN)
def test_ways_to_write_a_language(code):
    assert {text: language_code(text) for text in WRITTEN[code]} == dict.fromkeys(WRITTEN[code], code)
