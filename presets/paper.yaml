# Calixto et al. (2019) without back-translation. The schedule, the clipping and the search are
# those of the authors' code; the loss weights are the paper's.
model:
  backbone: lstm
  width: 500
  encoder_layers: 2
  decoder_layers: 2
  dropout: 0.5
kl_free_bits: 0
latent:
  image_nats: 0
  size: 50
  hidden: 500
  image_weight: 1.0
  kl_weight: 1.0
features:
  standardize: false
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
