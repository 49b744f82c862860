package kubernetes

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

// sealKey encrypts the files that a unit's pods send back in their logs. Only its Secret and the state folder have it.
type sealKey []byte

func newSealKey() sealKey {
	key := make(sealKey, chacha20.KeySize)
	rand.Read(key)
	return key
}

// words returns the key as seal.sh reads it.
func (k sealKey) words() (text string) {
	for word := range slices.Chunk(k, wordBytes) {
		text += fmt.Sprint(binary.LittleEndian.Uint32(word), " ")
	}
	return text + "\n"
}

// open returns the file that seal.sh has printed. The first release's units have no key, and their pods print base64.
func (k sealKey) open(printed []byte) ([]byte, error) {
	if k == nil {
		return base64.StdEncoding.AppendDecode(nil, printed)
	}
	const headerBytes = chacha20.NonceSize + wordBytes
	sealed, err := hex.AppendDecode(nil, bytes.TrimSpace(printed))
	if err != nil || len(sealed) < headerBytes {
		return nil, errCutShort
	}
	for word := range slices.Chunk(sealed, wordBytes) {
		slices.Reverse(word)
	}
	nonce, size, text := sealed[:chacha20.NonceSize], binary.LittleEndian.Uint32(sealed[chacha20.NonceSize:]), sealed[headerBytes:]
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
