import pytest

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.errors import UsageError
from tests.audio.sounds import pitch, wav
from tests.trees import put

EVALUATION = """% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[6.2901 - 8.2357]\tSes01F_impro01_F000\tneu\t[2.5000, 2.5000, 2.5000]
C-E2:\tNeutral;\t()

[10.0100 - 11.3925]\tSes01F_impro01_M000\texc\t[2.5000, 2.5000, 2.5000]
[14.8872 - 18.0175]\tSes01F_impro01_F001\tfru\t[2.5000, 2.5000, 2.5000]
[19.2900 - 20.7875]\tSes01F_impro01_F002\txxx\t[2.5000, 3.0000, 3.0000]
"""


def described(layout, root, names):
    put(root, dict.fromkeys(names, wav(400)))
    shards = list_example_shards([f"{layout}:{root}"])
    return [(c.label, c.speaker, c.kind, c.fold) for shard in shards for c in shard.clips]


def test_iemocap(tmp_path):
    first = {
        "Ses01F_impro01.txt": EVALUATION,
        "._Ses01F_impro01.txt": b"\0\5\xff",
        "Categorical/Ses01F_impro01_e2_cat.txt": "Ses01F_impro01_F000 :Anger;",
    }
    fifth = {"Ses05M_script01_1b.txt": "[1 - 2]\tSes05M_script01_1b_F003\tang\t[]\r\n"}
    put(tmp_path / "Session1/dialog/EmoEvaluation", first)
    put(tmp_path / "Session5/dialog/EmoEvaluation", fifth)
    names = [
        f"Session1/sentences/wav/Ses01F_impro01/Ses01F_impro01_{turn}.wav"
        for turn in ("F000", "M000", "F001")
    ]
    with pytest.raises(UsageError, match="no Ses05M_script01_1b_F003.wav"):
        described("iemocap", tmp_path, names)
    more = [
        "Session5/sentences/wav/Ses05M_script01_1b/Ses05M_script01_1b_F003.wav",
        "Session1/dialog/wav/Ses01F_impro01.wav",
    ]
    assert described("iemocap", tmp_path, more) == [
        ("neutral", "iemocap-1F", "speech", "1"),
        ("happy", "iemocap-1M", "speech", "1"),
        ("angry", "iemocap-5F", "speech", "5"),
    ]
    [shard] = list_example_shards([f"iemocap:{tmp_path}"])
    assert [pitch(example.waveform) for example in read_examples(shard)] == [400] * 3


def test_asvp_esd_keeps_six_emotions_and_each_actor_in_one_of_four_folds(tmp_path):
    names = [
        "Audio/actor_1/03-01-05-01-02-01-02-01.wav",
        "Audio/actor_1/03-01-07-01-02-01-02-01.wav",
        "Audio/actor_1/03-02-03-01-07-01-02-01-13-77.wav",
        "Audio/actor_8/03-02-06-02-01-08-01.wav",
        "Audio/actor_9/03-01-08-01-01-09-02-02 (2).wav",
        "Audio/actor_9/03-02-13-01-01-09-02-02.wav",
    ]
    assert described("asvp-esd", tmp_path, names) == [
        ("angry", "asvp-esd-01", "speech", "1"),
        ("happy", "asvp-esd-01", "vocal", "1"),
        ("fear", "asvp-esd-08", "vocal", "4"),
        ("surprise", "asvp-esd-09", "speech", "1"),
    ]


def test_emodb_letters_are_german(tmp_path):
    assert described("emodb", tmp_path, ["wav/03a01Aa.wav", "wav/08b10Wc.wav", "wav/16a02Lb.wav"]) == [
        ("fear", "emodb-03", "speech", "1"),
        ("angry", "emodb-08", "speech", "1"),
        ("bored", "emodb-16", "speech", "5"),
    ]


def test_cremad_counts_a_clip_once(tmp_path):
    put(tmp_path, {"SentenceFilenames.csv": "Stimulus_Number,Filename"})
    names = ["AudioMP3/1001_DFA_DIS_XX.mp3", "AudioWAV/1001_DFA_DIS_XX.wav"]
    assert described("cremad", tmp_path, names) == [("disgust", "cremad-1001", "speech", None)]


def test_ravdess_leaves_out_songs_and_videos(tmp_path):
    names = ["03-01-02-01-01-01-07.wav", "03-02-05-01-01-01-07.wav", "01-01-02-01-01-01-07.mp4"]
    assert described("ravdess", tmp_path, [f"Actor_07/{n}" for n in names]) == [
        ("calm", "ravdess-07", "speech", None)
    ]


def test_another_layout_is_refused_with_an_example(tmp_path):
    with pytest.raises(UsageError, match="03a01Fa.wav"):
        described("emodb", tmp_path, ["a.wav"])
