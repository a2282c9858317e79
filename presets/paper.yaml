# Calixto et al. (2019) without back-translation. The schedule, the clipping and the search are
# those of the authors' code. With the paper's loss weights z collapses, so these are our own.
model:
  backbone: lstm
  width: 500
  encoder_layers: 2
  decoder_layers: 2
  dropout: 0.5
latent:
  size: 50
  hidden: 500
  activation: tanh
training:
  batch_size: 40
  batch_unit: sentences
  label_smoothing: 0.0
  adam_beta2: 0.999
  clip: 5.0
pretrain:
  epochs: 0
finetune:
  epochs: 40
  lr: 0.002
  warmup: 0
  schedule: halving
  patience: 10
decode:
  beam: 5
  length_penalty: 0.0
evaluate:
  metrics: [bleu, chrf3, meteor, beer]
