import numpy as np
import pytest
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from ray_ser.asr import greedy
from ray_ser.asr.alignment import align
from ray_ser.asr.packing import pack
from ray_ser.asr.transcriber import Utterance
from ray_ser.asr.vocabulary import tokens_per_s
from ray_ser.asr.whisper import WhisperTranscriber
from ray_ser.features.text import spoken_form
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.hub import fetch
from ray_ser.records import SAMPLE_RATE, written
from tests.voices import AGENT, CUSTOMER, silence, turns


@pytest.fixture(scope="module")
def fast():
    return WhisperTranscriber("base")


def utterances(channel):
    return [Utterance(channel, 10.0 * number, turn) for number, turn in enumerate(turns(channel))]


def said(words):
    return spoken_form(" ".join(word.text for word in words))


def test_the_float_path_gives_transformers_text_and_probabilities():
    utterance = utterances(AGENT)[0]
    processor, model = (
        kind.from_pretrained(fetch("openai/whisper-tiny"))
        for kind in (WhisperProcessor, WhisperForConditionalGeneration)
    )
    mel = processor(utterance.waveform, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
    expected = model.generate(
        mel, language="en", task="transcribe", return_dict_in_generate=True, output_scores=True
    )
    [words] = WhisperTranscriber("tiny", "en", Arithmetic(), exact=True).transcribe([utterance])
    assert (
        " ".join(word.text for word in words)
        == processor.decode(expected.sequences[0], skip_special_tokens=True).strip()
    )
    assert words[0].confidence == pytest.approx(
        float(torch.softmax(expected.scores[0][0], 0).max()), abs=0.01
    )


def test_windows_that_are_encoded_and_decoded_together_as_on_a_gpu_keep_their_words():
    transcriber = WhisperTranscriber("tiny", "en", Arithmetic(frames_at_once=10_000))
    spoken = [utterances(AGENT)[0], utterances(CUSTOMER)[2], utterances(AGENT)[1]]
    for utterance, together in zip(spoken, transcriber.transcribe(spoken), strict=True):
        [alone] = transcriber.transcribe([utterance])
        assert [word.text for word in together] == [word.text for word in alone] != []
        assert [(word.start_s, word.confidence) for word in together] == [
            pytest.approx((word.start_s, word.confidence), abs=0.01) for word in alone
        ]


def test_the_fast_path_gives_the_float_paths_words(fast):
    reference = WhisperTranscriber("base", "en", Arithmetic(), exact=True)
    plain = [utterances(CUSTOMER)[turn] for turn in (0, 2, 3)]
    assert list(map(said, fast.transcribe(plain))) == list(map(said, reference.transcribe(plain)))


def test_words_land_in_their_own_utterance_in_order(fast):
    spoken = utterances(AGENT)
    texts = list(fast.transcribe(spoken))
    assert [said(words).split()[-1] for words in texts] == ["today", "number", "fee", "fee"]
    for utterance, words in zip(spoken, texts, strict=True):
        times = [time for word in words for time in (word.start_s, word.end_s)]
        assert times == sorted(times)
        assert utterance.start_s <= times[0] < times[-1] <= utterance.start_s + utterance.duration_s
        assert all(0 < word.confidence <= 1 for word in words)


def test_word_times_follow_the_audio(fast):
    first, second = turns(AGENT)[:2]
    [words] = fast.transcribe([Utterance(0, 0, np.concatenate([first, second]))])
    join_s = len(first) / SAMPLE_RATE
    assert next(word for word in words if word.text.startswith("Certain")).start_s == pytest.approx(
        join_s, abs=0.4
    )


def test_a_number_that_runs_over_utterances_is_divided_among_them(fast):
    vocabulary = fast._vocabulary
    tokens = vocabulary._tokenizer.encode(" Call 715-139 unacceptably", add_special_tokens=False).ids
    [window] = pack([Utterance(0, 10.0 * number, silence(1)) for number in range(4)])

    def divided(owner_of):
        owners = [owner_of(vocabulary._tokenizer.decode(tokens[: end + 1])) for end in range(len(tokens))]
        attention = [np.eye(window.frames, dtype="f")[window.extents[own][0] + 9] for own in owners]
        hypothesis = greedy.Hypothesis("en", 0, tokens, [1.0] * len(tokens), attention)
        return [" ".join(word.text for word in words) for words in align(hypothesis, window, vocabulary)]

    def owner(text):
        return 3 if text.endswith("ably") else 2 if "un" in text else int("-" in text)

    first, second, *last = divided(owner)
    assert (first, second, "".join(last), all(last)) == ("Call 715-", "139", "unacceptably", False)
    # Where every utterance has words anyway, a token that strays is no reason to cut.
    assert "715-139" in " ".join(divided(lambda text: int("-" in text)))


def test_neighbours_in_a_batch_change_nothing(fast):
    alone = list(fast.transcribe(utterances(CUSTOMER)))
    assert list(fast.transcribe(utterances(AGENT) + utterances(CUSTOMER)))[4:] == alone


def test_silence_gets_no_words(fast):
    assert list(fast.transcribe([Utterance(0, 0, silence(2)), Utterance(1, 0, silence(0))])) == [(), ()]


def test_what_a_window_skips_is_tried_again(fast, monkeypatch):
    monkeypatch.setattr(greedy, "MOST_TOKENS", 10)
    assert said(list(fast.transcribe(utterances(AGENT)[::3]))[1]).startswith("i understand")


def test_a_window_holds_one_voice_and_is_packed_to_20_s():
    spoken = [
        Utterance(voice, 0, silence(seconds)) for voice, seconds in [(0, 9), (0, 9), (0, 3), (1, 1), (1, 29)]
    ]
    assert [len(window.utterances) for window in pack(spoken)] == [2, 1, 1, 1]


def test_a_sentence_that_is_said_in_turn_after_turn_is_kept_each_time(fast):
    request, last = turns(CUSTOMER)[2], turns(CUSTOMER)[3]
    texts = fast.transcribe(Utterance(0, 10.0 * n, turn) for n, turn in enumerate([request] * 5 + [last]))
    assert [(said(words).count("unacceptable"), said(words).split()[-1]) for words in texts] == [
        *[(1, "furious")] * 5,
        (0, "much"),
    ]


def test_a_sentence_that_is_cut_short_is_read_on_from_there(fast, monkeypatch):
    monkeypatch.setattr(greedy, "MOST_TOKENS", 8)
    [words] = fast.transcribe(utterances(AGENT)[2:3])
    assert said(words).startswith("your balance") and said(words).endswith("late fee")


def test_unspaced_scripts_are_written_as_they_were_heard(fast):
    vocabulary = fast._vocabulary
    for language, text in [
        ("zh", "我的iPhone坏了，请帮我。"),
        ("ja", "解約したいです。"),
        ("th", "สวัสดีครับ"),
        ("es", "Sí, señor."),
    ]:
        words = [
            word
            for word, _ in vocabulary.words(
                vocabulary._tokenizer.encode(text, add_special_tokens=False).ids, language
            )
        ]
        assert len(words) > 1 and written(words) == text


def test_the_token_budget_holds_a_fast_sentence_in_any_script(fast):
    for language, text in [
        ("hi", "मुझे अपने खाते के बारे में शिकायत करनी है"),
        ("ta", "என் கணக்கை மூட வேண்டும்"),
        ("ru", "Я хочу закрыть свой счёт сегодня"),
    ]:
        assert len(fast._vocabulary._tokenizer.encode(text).ids) < 2 * tokens_per_s(language)
