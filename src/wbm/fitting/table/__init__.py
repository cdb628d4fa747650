"""Tables: an ensemble of MLPs whose members each hold out a fold."""
