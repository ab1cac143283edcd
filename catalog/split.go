package catalog

// SplitRules parts permission rules at the commas and spaces outside their brackets, and reports whether those match.
func SplitRules(list string) ([]string, bool) { return appendNames(nil, list, ", \t\n") }
