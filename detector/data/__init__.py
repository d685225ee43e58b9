"""Images, video and annotations: from files as users have them to samples, and back."""
