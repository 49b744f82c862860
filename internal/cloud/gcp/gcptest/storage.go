package gcptest

import (
	"cmp"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/storage/v1"
)

const objectsPerPage = 1000

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$`)

// storageState has the buckets. Their objects are files, so an object cannot have the name of another's folder.
type storageState struct {
	buckets map[string]*bucket
	uploads map[string]*upload
}

type bucket struct {
	location string
	readers  []string
}

func (g *Google) bucketsDir() string { return filepath.Join(g.dir, "buckets") }

func (g *Google) file(bucket, object string) string {
	return filepath.Join(g.bucketsDir(), bucket, filepath.FromSlash(path.Clean("/"+object)))
}

func (g *Google) addBucket(name, location string) error {
	g.storage.buckets[name] = &bucket{location: strings.ToUpper(cmp.Or(location, "US"))}
	return os.MkdirAll(g.file(name, ""), 0o777)
}

// AddBucket makes an empty one in the project.
func (g *Google) AddBucket(name, location string) {
	g.locked(func() { g.must(g.addBucket(name, location)) })
}

// AddReader names a member, such as serviceAccount:EMAIL, in a bucket's policy. The fake does not enforce that.
func (g *Google) AddReader(name, member string) {
	g.locked(func() { g.storage.buckets[name].readers = append(g.storage.buckets[name].readers, member) })
}

func split(url string) (bucket, object string) {
	bucket, object, _ = strings.Cut(strings.TrimPrefix(url, "gs://"), "/")
	return bucket, object
}

// Put writes an object, by its gs:// URL. A bucket that does not exist is made in us-central1.
func (g *Google) Put(url, content string) {
	g.t.Helper()
	bucket, object := split(url)
	if g.reach(bucket, "") != nil {
		g.AddBucket(bucket, "us-central1")
	}
	g.must(g.write(bucket, object, []byte(content)))
}

// Get reads an object, by its gs:// URL.
func (g *Google) Get(url string) (string, bool) {
	content, err := os.ReadFile(g.file(split(url)))
	return string(content), err == nil
}

// reach takes the lock, which the calls on objects do not hold while they work on files.
func (g *Google) reach(bucket, permission string) (err *apiError) {
	g.locked(func() {
		if err = g.permit("", permission); g.storage.buckets[bucket] == nil {
			err = errorf(http.StatusNotFound, "The specified bucket does not exist.")
		}
	})
	return err
}

func (g *Google) serveStorage() {
	g.storage = storageState{buckets: map[string]*bucket{}, uploads: map[string]*upload{}}
	g.route("GET /storage/v1/b", "storage.buckets.list", g.listBuckets)
	g.route("POST /storage/v1/b", "storage.buckets.create", g.insertBucket)
	g.route("GET /storage/v1/b/{bucket}", "storage.buckets.get", func(r request) (any, *apiError) {
		if b := g.storage.buckets[r.PathValue("bucket")]; b != nil {
			return &storage.Bucket{Name: r.PathValue("bucket"), Location: b.location}, nil
		}
		return nil, notFound(r.PathValue("bucket"))
	})
	g.route("GET /storage/v1/b/{bucket}/iam", "storage.buckets.getIamPolicy", func(r request) (any, *apiError) {
		return &storage.Policy{Bindings: []*storage.PolicyBindings{
			{Role: "roles/storage.legacyBucketOwner", Members: []string{"projectEditor:" + Project, "projectOwner:" + Project}},
			{Role: "roles/storage.objectViewer", Members: orZero(g.storage.buckets[r.PathValue("bucket")]).readers},
		}}, nil
	})
	g.own.HandleFunc("GET /storage/v1/b/{bucket}/o", func(w http.ResponseWriter, r *http.Request) {
		reply, err := g.listObjects(request{Request: r})
		writeReply(w, r, reply, err)
	})
	g.own.HandleFunc("GET /storage/v1/b/{bucket}/o/{object}", g.getObject)
	g.own.HandleFunc("/upload/storage/v1/b/{bucket}/o", g.insertObject)
}

func (g *Google) listBuckets(r request) (any, *apiError) {
	var all []*storage.Bucket
	for _, name := range slices.Sorted(maps.Keys(g.storage.buckets)) {
		if strings.HasPrefix(name, r.query("prefix")) {
			all = append(all, &storage.Bucket{Name: name, Location: g.storage.buckets[name].location})
		}
	}
	reply := &storage.Buckets{}
	reply.Items, reply.NextPageToken = page(all, r.query("pageToken"), 2)
	return reply, g.permit(r.query("project"), "")
}

func (g *Google) insertBucket(r request) (any, *apiError) {
	var b storage.Bucket
	if err := cmp.Or(g.permit(r.query("project"), ""), g.billed(), decode(r.body, &b)); err != nil {
		return nil, err
	}
	switch {
	case !bucketName.MatchString(b.Name) || strings.HasPrefix(b.Name, "goog"):
		return nil, invalid("Invalid bucket name: '%s'", b.Name)
	case g.storage.buckets[b.Name] != nil:
		return nil, errorf(http.StatusConflict, "Your previous request to create the named bucket succeeded and you already own it.")
	case g.addBucket(b.Name, b.Location) != nil:
		return nil, injected(http.StatusInternalServerError)
	}
	return &b, nil
}

// listObjects pages by name, so that objects which appear meanwhile shift nothing.
func (g *Google) listObjects(r request) (*storage.Objects, *apiError) {
	bucket, prefix, start := r.PathValue("bucket"), r.query("prefix"), max(r.query("startOffset"), r.query("pageToken"))
	if err := g.reach(bucket, "storage.objects.list"); err != nil {
		return nil, err
	}
	var names []string
	root := g.file(bucket, "")
	_ = filepath.WalkDir(g.file(bucket, path.Dir(prefix+"x")),
		func(file string, d fs.DirEntry, _ error) error { // what cannot be read is not there
			name := filepath.ToSlash(strings.TrimPrefix(file, root+string(filepath.Separator)))
			if d != nil && !d.IsDir() && strings.HasPrefix(name, prefix) && name >= start {
				names = append(names, name)
			}
			return nil
		})
	slices.Sort(names)
	reply := &storage.Objects{}
	if len(names) > objectsPerPage {
		names, reply.NextPageToken = names[:objectsPerPage], names[objectsPerPage]
	}
	for _, name := range names {
		if info, err := os.Stat(g.file(bucket, name)); err == nil {
			reply.Items = append(reply.Items, &storage.Object{Name: name, Size: uint64(info.Size())})
		}
	}
	return reply, nil
}

func (g *Google) getObject(w http.ResponseWriter, r *http.Request) {
	bucket, object := r.PathValue("bucket"), r.PathValue("object")
	refused := g.reach(bucket, "storage.objects.get")
	info, err := os.Stat(g.file(bucket, object))
	switch {
	case refused != nil:
		refused.write(w)
	case err != nil || info.IsDir():
		errorf(http.StatusNotFound, "No such object: %s/%s", bucket, object).write(w)
	case r.URL.Query().Get("alt") != "media":
		writeReply(w, r, &storage.Object{Bucket: bucket, Name: object, Size: uint64(info.Size())}, nil)
	default:
		content, _ := g.Get(bucket + "/" + object)
		http.ServeContent(w, r, "", info.ModTime(), strings.NewReader(content))
	}
}
