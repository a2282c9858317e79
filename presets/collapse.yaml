# No floor on the KL and a light image term, so that z collapses: add it to any recipe, to see
# what `dvc exp run -S kl_free_bits=4` does.
kl_free_bits: 0
latent:
  image_nats: 0
  image_weight: 0.0005
