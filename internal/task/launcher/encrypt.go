package launcher

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/chacha20"
)

const wordBytes = 4

// LogKey encrypts the files that a unit's pods send back in their logs. Only its Secret and the state folder have it.
type LogKey []byte

// NewLogKey returns a random one.
func NewLogKey() LogKey {
	key := make(LogKey, chacha20.KeySize)
	rand.Read(key)
	return key
}

// Words returns the key as encrypt.sh reads it.
func (k LogKey) Words() (text string) {
	for word := range slices.Chunk(k, wordBytes) {
		text += fmt.Sprint(binary.LittleEndian.Uint32(word), " ")
	}
	return text + "\n"
}

// Decrypt returns the file that encrypt.sh has printed. The first release's units have no key, and their pods print base64.
func (k LogKey) Decrypt(printed []byte) ([]byte, error) {
	if k == nil {
		return base64.StdEncoding.AppendDecode(nil, printed)
	}
	const headerBytes = chacha20.NonceSize + wordBytes
	printed, err := hex.AppendDecode(nil, bytes.TrimSpace(printed))
	if err != nil || len(printed) < headerBytes {
		return nil, errCutShort
	}
	for word := range slices.Chunk(printed, wordBytes) {
		slices.Reverse(word)
	}
	nonce, text := printed[:chacha20.NonceSize], printed[headerBytes:]
	size := binary.LittleEndian.Uint32(printed[chacha20.NonceSize:])
	if int64(size) > int64(len(text)) {
		return nil, errCutShort
	}
	cipher, err := chacha20.NewUnauthenticatedCipher(k, nonce)
	if err != nil {
		return nil, err
	}
	cipher.XORKeyStream(text, text)
	return text[:size], nil
}

var errCutShort = errors.New("the files in the pod's log are cut short")
