# Each stage depends on its data, and on a file from `configure` that holds the settings that it
# reads and a fingerprint of the code that it imports. docs/architecture.md has the picture.
stages:
  configure:
    cmd: python -m stages.configure
    always_changed: true  # it also watches files that settings name, such as features.weights
    params:
      - params.yaml:
    deps: [pipeline, stages]
    outs: [runs/settings]

  corpus:
    cmd: python -m stages.corpus
    deps: [runs/settings/corpus.json, "${corpus.path}"]
    outs: [data/corpus]

  tokenize:
    cmd: python -m stages.tokenize
    deps: [runs/settings/tokenize.json, data/corpus/training, data/corpus/tests]
    outs: [data/tokens]

  bpe:
    cmd: python -m stages.bpe
    deps: [runs/settings/bpe.json, data/tokens/training]
    outs: [data/bpe]

  lessons:
    cmd: python -m stages.lessons
    deps: [runs/settings/lessons.json, data/tokens/training, data/corpus/general]
    outs: [data/lessons]

  mask:
    cmd: python -m stages.mask
    deps: [runs/settings/mask.json]
    outs: [data/mask.json]

  features:
    cmd: python -m stages.features training
    deps: [runs/settings/features.json, data/corpus/inventory/training.json]
    outs: [data/features/training.h5]

  test_features:
    cmd: python -m stages.features tests
    deps: [runs/settings/features.json, data/corpus/inventory/tests.json]
    outs: [data/features/tests.h5]

  images:
    cmd: python -m stages.images
    deps: [
      runs/settings/images.json, data/features/training.h5, data/features/tests.h5,
      data/corpus/inventory]
    outs: [runs/images]

  train_reverse:
    cmd: python -m stages.train_reverse
    deps: [runs/settings/reverse.json, data/bpe, data/tokens/training/truecase.json]
    outs: [runs/reverse, runs/curves/reverse]

  backtranslate:
    cmd: python -m stages.backtranslate
    deps: [runs/settings/backtranslate.json, runs/reverse, data/bpe]
    outs: [data/synthetic]

  teach:
    foreach: ${seeds}
    do:
      cmd: python -m stages.teach ${item}
      deps: [
        "runs/settings/teach/${item}.json", runs/reverse, data/synthetic, data/bpe,
        data/tokens/training/truecase.json]
      outs: ["runs/teachers/${item}", "runs/curves/teach/${item}"]

  distil:
    cmd: python -m stages.distil
    deps: [runs/settings/distil.json, runs/teachers, data/corpus/sources, data/tokens/training]
    outs: [data/distilled]

  pretrain:
    matrix: &models
      system: ${systems}
      seed: ${seeds}
    cmd: python -m stages.pretrain ${key}
    deps: [
      "runs/settings/pretrain/${key}.json", "runs/images/pretrain/${item.system}.json",
      runs/reverse, "runs/teachers/${item.seed}", data/synthetic, data/distilled, data/bpe,
      data/mask.json, data/tokens/training/truecase.json]
    outs: ["runs/pretrained/${key}", "runs/curves/pretrain/${key}"]

  finetune:
    matrix: *models
    cmd: python -m stages.finetune ${key}
    deps: [
      "runs/settings/finetune/${key}.json", "runs/images/finetune/${item.system}.json",
      "runs/pretrained/${key}", data/bpe, data/lessons, data/mask.json,
      data/tokens/training/truecase.json]
    outs: ["runs/models/${key}", "runs/curves/finetune/${key}"]

  weigh:
    matrix: *models
    cmd: python -m stages.weigh ${key}
    deps: ["runs/settings/weigh/${item.system}.json", "runs/models/${key}", data/corpus/training,
      "runs/images/weigh/${item.system}.json"]
    outs: ["runs/weighed/${key}"]

  translate:
    matrix: *models
    cmd: python -m stages.translate ${key}
    deps: [
      "runs/settings/translate/${item.system}.json", "runs/images/translate/${item.system}.json",
      "runs/models/${key}", "runs/weighed/${key}", data/corpus/training, data/corpus/tests,
      data/mask.json]
    outs: ["runs/translations/${key}"]

  ensemble:
    cmd: python -m stages.ensemble
    deps: [
      runs/settings/ensemble.json, runs/images, runs/models, data/corpus/training, data/corpus/tests,
      data/mask.json]
    outs: [runs/translations/ensemble]

  chat:
    cmd: python -m stages.chat
    deps: [runs/settings/chat.json, data/corpus/training, data/corpus/tests, data/corpus/inventory]
    outs: [runs/translations/chat]

  describe_source:
    foreach: ${seeds}
    do:
      cmd: python -m stages.describe_source ${item}
      deps: ["runs/settings/describe_source/${item}", data/tokens/training, data/features/training.h5]
      outs: ["runs/source_models/${item}", "runs/curves/describe_source/${item}"]

  describe:
    matrix: &describers
      variant: ${describe.variants}
      seed: ${seeds}
    cmd: python -m stages.describe ${key}
    deps: [
      "runs/settings/describe/${key}.json", "runs/source_models/${item.seed}",
      data/tokens/training, data/features/training.h5]
    outs: ["runs/models/${key}", "runs/curves/describe/${key}"]

  describe_translate:
    matrix: *describers
    cmd: python -m stages.translate ${key}
    deps: [
      "runs/settings/translate/${item.variant}.json", "runs/models/${key}",
      "runs/source_models/${item.seed}", data/corpus/training, data/corpus/tests, data/mask.json,
      data/features]
    outs: ["runs/translations/${key}"]

  evaluate:
    cmd: python -m stages.evaluate
    deps: [
      runs/settings/evaluate.json, runs/translations, runs/curves, data/corpus, data/tokens,
      "${evaluate.resources}"]
    outs: [runs/evaluation]
    metrics:
      - metrics:
          cache: false

  report:
    cmd: python -m stages.report
    deps: [
      runs/settings/report.json, runs/evaluation, runs/translations, runs/curves, data/corpus,
      data/tokens]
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
