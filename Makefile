PYTHON ?= python$(shell cat .python-version)
PIP_INSTALL ?= .venv/bin/pip install

.PHONY: install demo test starter starter-voice starter-words speakers

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(PIP_INSTALL) --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	@echo "Scoring examples/call.wav, a synthetic call: both voices are text-to-speech."
	rm -rf build/demo
	.venv/bin/ray-ser score examples/call.wav build/demo --customer-channel left
	.venv/bin/ray-ser show build/demo

test: install
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadgroup

# CORPORA holds the public corpora as Parquet; see docs/model-card.md.
CORPORA ?= ../shared/data

starter: starter-voice
	$(MAKE) starter-words

starter-voice: install
	.venv/bin/python benchmarks/debian_audio.py build/debian.csv
	.venv/bin/python benchmarks/starter_cuts.py $(CORPORA)/librispeech build/cuts.parquet
	.venv/bin/ray-ser train $(addprefix $(CORPORA)/,cremad emodb emogator librispeech) \
		build/debian.csv build/cuts.parquet --asr none --copies 2 --epochs 6 --relabel bored=neutral --out ray_ser/starter

starter-words: install
	.venv/bin/python -m ray_ser.training.words $(CORPORA) ray_ser/starter

speakers: install
	.venv/bin/python tools/train_speakers.py $(CORPORA)
	.venv/bin/python tools/train_roles.py $(CORPORA)
