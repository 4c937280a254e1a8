"""Why a binary changed in size."""
