# Each stage lists its data, then the code that it runs; tests/test_graph.py checks the latter.
# Training stages read the file that `configure` writes for them, and list no keys of their own.
stages:
  configure:
    cmd: python -m stages.configure
    params:
      - params.yaml:
    deps: [
      stages/configure.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/preflight.py, pipeline/fairseq.py, pipeline/corpora, pipeline/evaluation,
      pipeline/text, pipeline/vision]
    outs: [runs/settings]

  corpus:
    cmd: python -m stages.corpus
    params: [corpus, sample]
    deps: [
      runs/settings/corpus.json, "${corpus.path}",
      stages/corpus.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora, pipeline/text/limits.py]
    outs: [data/corpus]

  tokenize:
    cmd: python -m stages.tokenize
    params: [corpus.source, corpus.target, corpus.tests, corpus.max_length]
    deps: [
      data/corpus/training, data/corpus/tests,
      stages/tokenize.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/text]
    outs: [data/tokens]

  bpe:
    cmd: python -m stages.bpe
    params: [corpus.source, corpus.target, bpe]
    deps: [
      data/tokens/training,
      stages/bpe.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/text]
    outs: [data/bpe]

  features:
    cmd: python -m stages.features training
    params: &extractor [features.extractor, features.weights, features.precision, features.batch_size]
    deps: [
      data/corpus/training/train.images, data/corpus/training/val.images,
      data/corpus/training/mono.images, data/corpus/photos, "${corpus.images}",
      stages/features.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/ops, pipeline/vision]
    outs: [data/features/training.h5]

  test_features:
    cmd: python -m stages.features tests
    params: *extractor
    deps: [
      data/corpus/tests, data/corpus/photos, "${corpus.images}",
      stages/features.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/ops, pipeline/vision]
    outs: [data/features/tests.h5]

  train_reverse:
    cmd: python -m stages.train_reverse
    deps: [
      runs/settings/reverse.json, runs/settings/reverse_fairseq.json, data/bpe,
      data/tokens/training/truecase.json,
      stages/train_reverse.py, pipeline/fairseq.py, stages/__init__.py,
      pipeline/config, pipeline/support, pipeline/corpora/split.py, pipeline/data,
      pipeline/decoding/search.py, pipeline/decoding/next_word.py,
      pipeline/evaluation/overlap.py, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/training, pipeline/vision/photos.py, pipeline/vision/store.py]
    outs: [runs/reverse, runs/curves/reverse]

  backtranslate:
    cmd: python -m stages.backtranslate
    deps: [
      runs/settings/backtranslate.json, runs/reverse, data/bpe,
      stages/backtranslate.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/data, pipeline/decoding, pipeline/fairseq.py,
      pipeline/models, pipeline/ops, pipeline/text]
    outs: [data/synthetic]

  pretrain:
    matrix: &models
      system: ${systems}
      seed: ${seeds}
    cmd: python -m stages.pretrain ${key}
    deps: [
      "runs/settings/pretrain/${key}.json", runs/reverse, data/bpe, data/synthetic,
      data/features/training.h5, data/tokens/training/truecase.json,
      stages/pretrain.py, stages/__init__.py,
      pipeline/config, pipeline/support, pipeline/corpora/split.py, pipeline/data,
      pipeline/decoding/search.py, pipeline/decoding/next_word.py,
      pipeline/evaluation/overlap.py, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/training, pipeline/vision/photos.py, pipeline/vision/store.py]
    outs: ["runs/pretrained/${key}", "runs/curves/pretrain/${key}"]

  finetune:
    matrix: *models
    cmd: python -m stages.finetune ${key}
    deps: [
      "runs/settings/finetune/${key}.json", "runs/pretrained/${key}", data/bpe,
      data/features/training.h5, data/tokens/training/truecase.json,
      stages/finetune.py, stages/__init__.py,
      pipeline/config, pipeline/support, pipeline/corpora/split.py, pipeline/data,
      pipeline/decoding/search.py, pipeline/decoding/next_word.py,
      pipeline/evaluation/overlap.py, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/training, pipeline/vision/photos.py, pipeline/vision/store.py]
    outs: ["runs/models/${key}", "runs/curves/finetune/${key}"]

  translate:
    matrix: *models
    cmd: python -m stages.translate ${key}
    params: [decode, corpus.tests]
    deps: [
      "runs/models/${key}", data/tokens, data/features/training.h5, data/features/tests.h5,
      stages/translate.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/data, pipeline/decoding, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/vision/store.py]
    outs: ["runs/translations/${key}"]

  ensemble:
    cmd: python -m stages.ensemble
    params: [ensemble, seeds, decode, corpus.tests]
    deps: [
      runs/models, data/tokens, data/features/training.h5, data/features/tests.h5,
      stages/ensemble.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/data, pipeline/decoding, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/vision/store.py]
    outs: [runs/translations/ensemble]

  describe_source:
    foreach: ${seeds}
    do:
      cmd: python -m stages.describe_source ${item}
      deps: [
        "runs/settings/describe_source/${item}", data/tokens/training, data/features/training.h5,
        stages/describe_source.py, stages/__init__.py,
        pipeline/config, pipeline/support, pipeline/corpora/split.py, pipeline/data,
        pipeline/decoding/search.py, pipeline/decoding/next_word.py,
        pipeline/evaluation/overlap.py, pipeline/models, pipeline/ops,
        pipeline/text, pipeline/training, pipeline/vision/photos.py, pipeline/vision/store.py]
      outs: ["runs/source_models/${item}", "runs/curves/describe_source/${item}"]

  describe:
    matrix: &describers
      variant: ${describe.variants}
      seed: ${seeds}
    cmd: python -m stages.describe ${key}
    deps: [
      "runs/settings/describe/${key}.json", "runs/source_models/${item.seed}",
      data/tokens/training, data/features/training.h5,
      stages/describe.py, stages/__init__.py,
      pipeline/config, pipeline/support, pipeline/corpora/split.py, pipeline/data,
      pipeline/decoding/search.py, pipeline/decoding/next_word.py,
      pipeline/evaluation/overlap.py, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/training, pipeline/vision/photos.py, pipeline/vision/store.py]
    outs: ["runs/models/${key}", "runs/curves/describe/${key}"]

  describe_translate:
    matrix: *describers
    cmd: python -m stages.translate ${key}
    params: [decode.batch_size, decode.precision, corpus.tests]
    deps: [
      "runs/models/${key}", "runs/source_models/${item.seed}", data/tokens,
      data/features/training.h5, data/features/tests.h5,
      stages/translate.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/data, pipeline/decoding, pipeline/models, pipeline/ops,
      pipeline/text, pipeline/vision/store.py]
    outs: ["runs/translations/${key}"]

  evaluate:
    cmd: python -m stages.evaluate
    params: [systems, seeds, ensemble, describe.variants, corpus.tests, evaluate]
    deps: [
      runs/translations, runs/curves, data/tokens, "${evaluate.resources}",
      stages/evaluate.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/evaluation]
    outs: [runs/evaluation]
    metrics:
      - metrics:
          cache: false

  report:
    cmd: python -m stages.report
    params:
      - params.yaml:
    deps: [
      runs/evaluation, runs/translations, runs/curves, data/tokens, data/features/training.h5,
      data/features/tests.h5, data/corpus/photos, "${corpus.images}",
      stages/report.py, stages/__init__.py, pipeline/config, pipeline/support,
      pipeline/corpora/split.py, pipeline/evaluation, pipeline/report, pipeline/vision]
    outs: [report]

plots:
  - Validation BLEU:
      {template: plots/by_model.json, x: update, y: {runs/evaluation/curves.json: bleu}}
  - Validation perplexity:
      {template: plots/by_model.json, x: update, y: {runs/evaluation/curves.json: perplexity}}
  - Training loss:
      {template: plots/by_model.json, x: update, y: {runs/evaluation/curves.json: train_translation}}
  - Validation KL:
      {template: plots/by_model.json, x: update, y: {runs/evaluation/curves.json: kl}}

artifacts:
  nmt: {type: model, path: runs/models/nmt-1, desc: The text-only baseline}
  vmmt-f: {type: model, path: runs/models/vmmt_f-1, desc: VMMT with a fixed prior}
  vmmt-c: {type: model, path: runs/models/vmmt_c-1, desc: VMMT with a conditional prior}
  models: {type: model, path: runs/models, desc: Every trained system and seed}
