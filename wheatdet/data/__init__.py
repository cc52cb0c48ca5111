"""Images, labels and augmentation."""
