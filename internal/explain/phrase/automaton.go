package phrase

// symbols counts the letters, the digits and the separator, which is 0.
const symbols = 1 + 26 + 10

// endsWords marks a transition into a state at which some words end.
const endsWords = 1 << 31

var symbolOf = func() (table [256]uint8) {
	for i := range uint8(26) {
		table['a'+i], table['A'+i] = 1+i, 1+i
	}
	for i := range uint8(10) {
		table['0'+i] = 27 + i
	}
	return table
}()

// automaton is Aho and Corasick's, over letters and digits alone: a separator leaves its state as it is.
// So one pass reads "out of\nmemory", OutOfMemory and OUT_OF_MEMORY alike, which no byte-wise library does without a copy.
type automaton struct {
	next []uint32   // a row of symbols for each state; a state is the offset of its row
	ends [][]*words // by row
}

func newAutomaton(all []*words) *automaton {
	most := 1
	for _, w := range all {
		most += w.length
	}
	a := &automaton{next: make([]uint32, symbols, most*symbols), ends: make([][]*words, 1, most)}
	for _, w := range all {
		a.insert(w)
	}
	a.link()
	return a
}

func (a *automaton) insert(w *words) {
	var state uint32
	for i := range len(w.text) {
		symbol := uint32(symbolOf[w.text[i]])
		if symbol == 0 {
			continue
		}
		if a.next[state+symbol] == 0 {
			a.next[state+symbol] = uint32(len(a.next))
			a.next = a.next[:len(a.next)+symbols]
			a.ends = append(a.ends, nil)
		}
		state = a.next[state+symbol]
	}
	a.ends[state/symbols] = append(a.ends[state/symbols], w)
}

// link fills in the missing transitions, breadth first, from each state's longest proper suffix.
func (a *automaton) link() {
	type link struct{ state, suffix uint32 }
	queue := make([]link, 1, len(a.ends))
	for i := 0; i < len(queue); i++ {
		state, suffix := queue[i].state, queue[i].suffix
		row, fallback := a.next[state:state+symbols], a.next[suffix:suffix+symbols]
		row[0] = state
		for symbol := 1; symbol < symbols; symbol++ {
			child, childSuffix := row[symbol], fallback[symbol]&^endsWords
			if child == 0 {
				row[symbol] = fallback[symbol]
				continue
			}
			if state == 0 {
				childSuffix = 0
			}
			ends := &a.ends[child/symbols]
			*ends = append(*ends, a.ends[childSuffix/symbols]...)
			if len(*ends) > 0 {
				row[symbol] |= endsWords
			}
			queue = append(queue, link{child, childSuffix})
		}
	}
}

// advance reads on to the next place where words end. It returns the bytes read, and false if the text ended first.
//
// Inlined into its caller, the loop would lose its registers.
//
//go:noinline
func (a *automaton) advance(state uint32, text []byte) (next uint32, n int, found bool) {
	table := a.next
	for i, b := range text {
		state = table[state+uint32(symbolOf[b])]
		if state >= endsWords {
			return state - endsWords, i + 1, true
		}
	}
	return state, len(text), false
}
