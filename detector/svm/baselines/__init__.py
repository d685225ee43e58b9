"""The linear classifiers that lead up to the SVM."""
