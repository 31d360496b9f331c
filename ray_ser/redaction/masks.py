"""What stands in a secret's place."""

NUMBER, BIRTH_DATE, EMAIL = MASKS = ("[number]", "[birth-date]", "[email]")
