package gcpapi

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"google.golang.org/api/secretmanager/v1"
)

// lentFor outlasts the longest job, so that a secret goes by itself if nobody deletes it.
const lentFor = "1468800s"

func (c *Client) secrets() *secretmanager.ProjectsSecretsService {
	return Open(c, secretmanager.NewService, "secretmanager", "").Projects.Secrets
}

// LendSecret puts a value in Secret Manager for a while, for one reader, whose address may depend on the project's number.
func (c *Client) LendSecret(ctx context.Context, project, id, value string, reader func(projectNumber string) string) error {
	ctx, name, secrets := Repeatable(ctx), "projects/"+project+"/secrets/"+id, c.secrets()
	secret := &secretmanager.Secret{Ttl: lentFor, Replication: &secretmanager.Replication{Automatic: &secretmanager.Automatic{}}}
	if _, err := secrets.Create("projects/"+project, secret).SecretId(id).Context(ctx).Do(); err != nil && Status(err) != http.StatusConflict {
		return err
	}
	payload := &secretmanager.SecretPayload{Data: base64.StdEncoding.EncodeToString([]byte(value))}
	version, err := secrets.AddVersion(name, &secretmanager.AddSecretVersionRequest{Payload: payload}).Context(ctx).Do()
	if err != nil {
		return err
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(version.Name, "projects/"), "/")
	binding := &secretmanager.Binding{Role: "roles/secretmanager.secretAccessor", Members: []string{"serviceAccount:" + reader(number)}}
	policy := &secretmanager.Policy{Bindings: []*secretmanager.Binding{binding}}
	_, err = secrets.SetIamPolicy(name, &secretmanager.SetIamPolicyRequest{Policy: policy}).Context(ctx).Do()
	return err
}

// DeleteSecret takes one that is gone already for deleted.
func (c *Client) DeleteSecret(ctx context.Context, project, id string) error {
	if _, err := c.secrets().Delete("projects/" + project + "/secrets/" + id).Context(ctx).Do(); Status(err) != http.StatusNotFound {
		return err
	}
	return nil
}
