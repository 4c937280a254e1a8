"""What each instruction set's operands refer to. Capstone decodes; these follow addresses through registers."""
