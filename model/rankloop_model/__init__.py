"""Features, the network, its loss, training and the model file."""

import os

# TensorFlow and LightGBM read these as they load, whichever module is the first to import them.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN picks its kernels by processor, so workers would round differently.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# LightGBM's spinning threads are many times slower on a busy worker.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
