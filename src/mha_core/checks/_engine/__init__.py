"""How answers are reached, judged and told. It knows no question."""
