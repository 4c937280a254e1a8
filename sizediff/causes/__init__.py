"""Why a binary changed in size. It works on facts, so a snapshot serves as well as a binary."""
