# quick's Transformer, trained for longer, with tagged back-translation, consistency between two
# dropout passes, averaged checkpoints and a wider search; and an ensemble of the two latent systems.
extends: quick_adam
systems: [vmmt_f, vmmt_c]
ensemble: [vmmt_f, vmmt_c]
model:
  dropout: 0.15
kl_free_bits: 0
latent:
  image_nats: 0
  image_weight: 0.1
reverse:
  epochs: 18
  validate_every: 6
backtranslate:
  tag: true
pretrain:
  epochs: 6
  lr: 0.003
finetune:
  epochs: 3
  sampled_words: 800
  consistency: 1
  average: 3
decode:
  beam: 12
  length_penalty: 1.5
