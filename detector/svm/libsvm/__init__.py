"""LIBSVM's data, model and range files, and its way of training from them."""
