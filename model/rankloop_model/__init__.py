"""From a run's datasets to a model file. `training.train.train_model` shows the steps:

    data/      the stored datasets, and the tf.data pipeline that makes shards and batches of them
    features/  the transforms from raw values to a model's inputs, and how they are fitted
    kinds/     one module for each `model.kind`, which says what to train
    networks/  the Keras models, their layers and the ranking losses
    trees/     gradient-boosted trees
    training/  the training loop, early stopping and warm starts
    export/    the model file, and a reference scorer that reads it

signals/ holds the other learnt signals: listing embeddings and Smart Pricing.
"""

import os

# TensorFlow and LightGBM read these as they load, whichever module is the first to import them.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN picks its kernels by processor, so workers would round differently.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Otherwise TensorFlow takes all of each GPU's memory at once, whoever else uses the card.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# LightGBM's spinning threads are many times slower on a busy worker.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
