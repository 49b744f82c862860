package job

// FormatTraits are what the rules that hold everywhere have to know of a format.
type FormatTraits struct {
	// Title is the format's name in a sentence.
	Title string
}
