package job

// Support is what an engine can do, as data. The zero value supports nothing.
type Support struct {
	// Title is the engine's name in a sentence.
	Title string
}
