package gcptest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/api/storage/v1"
)

// upload is an object on its way.
type upload struct {
	name    string
	content []byte
}

// write makes an object appear whole.
func (g *Google) write(bucket, object string, content []byte) error {
	draft, file := filepath.Join(g.dir, "draft-"+rand.Text()), g.file(bucket, object)
	return cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(draft, content, 0o666), os.Rename(draft, file))
}

func (g *Google) insertObject(w http.ResponseWriter, r *http.Request) {
	bucket, query := r.PathValue("bucket"), r.URL.Query()
	var whole *upload
	err := g.reach(bucket, "storage.objects.create")
	switch {
	case err != nil:
	case query.Has("upload_id"):
		whole, err = g.continueUpload(w, r)
	case query.Get("uploadType") == "resumable":
		err = g.startUpload(w, r)
	default:
		whole, err = readMultipart(r)
	}
	if err == nil && whole != nil {
		if failed := g.write(bucket, whole.name, whole.content); failed != nil {
			err = invalid("%v", failed)
		} else {
			writeReply(w, r, &storage.Object{Bucket: bucket, Name: whole.name, Size: uint64(len(whole.content))}, nil)
		}
	}
	if err != nil {
		err.write(w)
	}
}

func objectName(metadata io.Reader) (string, *apiError) {
	var object storage.Object
	text, _ := io.ReadAll(metadata) // it is in memory
	err := decode(text, &object)
	return object.Name, cmp.Or(err,
		require(object.Name != "" && len(object.Name) <= 1024 && !strings.ContainsAny(object.Name, "\r\n"),
			"The specified object name is not valid."))
}

func readMultipart(r *http.Request) (*upload, *apiError) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parts := multipart.NewReader(r.Body, parameters["boundary"])
	metadata, err := parts.NextPart()
	if err != nil {
		return nil, invalid("Invalid multipart request: %v", err)
	}
	name, refused := objectName(metadata)
	media, err := parts.NextPart()
	if err != nil {
		return nil, invalid("Invalid multipart request: %v", err)
	}
	content, err := io.ReadAll(media)
	return &upload{name, content}, cmp.Or(refused, require(err == nil, "Invalid multipart request: %v", err))
}

func (g *Google) startUpload(w http.ResponseWriter, r *http.Request) *apiError {
	name, err := objectName(r.Body)
	if err == nil {
		id := rand.Text()
		g.locked(func() { g.storage.uploads[id] = &upload{name: name} })
		w.Header().Set("Location", g.server.URL+r.URL.Path+"?uploadType=resumable&upload_id="+id)
	}
	return err
}

// continueUpload takes a chunk, which may be a repeat, and returns the upload once it is whole.
func (g *Google) continueUpload(w http.ResponseWriter, r *http.Request) (*upload, *apiError) {
	chunk, _ := io.ReadAll(r.Body) // it is in memory
	span, total, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Content-Range"), "bytes "), "/")
	g.mu.Lock()
	defer g.mu.Unlock()
	u := g.storage.uploads[r.URL.Query().Get("upload_id")]
	if u == nil {
		return nil, notFound("upload")
	}
	from := len(u.content)
	if _, _ = fmt.Sscanf(span, "%d-", &from); from < 0 || from > len(u.content) { // a last chunk that is empty has no span
		return nil, invalid("Invalid request. The upload offset is %d, but %d bytes were uploaded.", from, len(u.content))
	}
	u.content = append(u.content[:from], chunk...)
	if total == "*" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
		return nil, nil
	}
	return &upload{u.name, u.content}, nil
}
