package explain

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSecretsAreNeverEchoed(t *testing.T) {
	// The tokens are put together here, so that no scanner takes this file for a leak.
	const random, plain = "q7Zk2Xv9Lm4Tb8Rw1Nc6Hy3Pd5Gf0Js", "correcthorse"
	for _, line := range []string{
		"Authorization: Bearer " + plain, "'authorization': b'Basic " + plain + "'", "token ya29." + plain, "key AIza" + plain + "x",
		"https://host/o?X-Goog-Signature=" + plain + "&x=1", "https://host/v1?key=" + plain, "postgres://ana:" + plain + "@db/x",
		"DB_PASSWORD=" + plain, `{"client_secret": "` + plain + `"}`, `{\"refresh_token\":\"` + plain + `\"}`, "--api-key " + plain,
		"docker login -u ana -p " + plain, "password: " + plain, "AWS_SECRET_ACCESS_KEY='" + plain + " x'",
		`{"name": "HF_TOKEN", "value": "` + plain + `"}`,
		"-----BEGIN PRIVATE KEY-----\\n" + plain + "\\n-----END PRIVATE KEY-----", "gh" + "p_" + plain + "x", "hf" + "_" + plain + "abcd",
		"['--db-password', '" + plain + "']", `{"name":"WANDB_API_KEY","value":"` + plain + `"}`, "wandb login " + plain + "0123456789",
		"sent x-api-key: " + plain,
		"Cookie: sessionid=" + plain, "https://ana:a/" + plain + "@host/", "mysql -u ana -p" + plain, "<password>" + plain + "</password>",
		"access_token%3D" + plain, "password=a&" + plain, "Max retries exceeded with url: /services/T0/B0/" + plain,
		"url: /api/webhooks/1/" + plain,
		"got " + random, "ya29.\x1b[0m" + plain, "ya29.aaaaaaaaaaaaaaaa\n1" + plain, strings.Repeat("x ", 152) + "password=" + plain,
	} {
		for _, text := range []string{"ERROR: No such object: " + line, line + " PERMISSION_DENIED", "RuntimeError: " + line, "just " + line} {
			out, _ := json.Marshal(explain(t, text))
			if strings.Contains(string(out), plain[:5]) || strings.Contains(string(out), plain[6:]) || strings.Contains(string(out), random[:8]) {
				t.Errorf("%q is echoed in %s", text, out)
			}
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"Quota limit 'TPUV5sLitepodPerProjectPerZoneForTPUAPI' has been exceeded", "CustomModelTrainingA100GPUsPerProjectPerRegion",
		`secret "hf-token" not found`, "KeyError: 'token'", "gs://lab-42/runs/2026-03-01/Checkpoint_0001/model.ckpt",
		"Invalid JWT: Token must be a short-lived token",
		"sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08", "refreshing your current auth tokens: invalid_grant",
		"task-runner-0123456789abc failed",
	} {
		if got := Redact(text, nil); got != text {
			t.Errorf("%q becomes %q, want it unchanged", text, got)
		}
	}
}

func TestKnownValuesAreHidden(t *testing.T) {
	const text = "ModuleNotFoundError: No module named 'swordfish'"
	for _, e := range []Explainer{{Secrets: []string{"swordfish"}}, {NoExcerpts: true}} {
		e.Facts = newExplainer().Facts
		x, err := e.Explain(strings.NewReader(text))
		if out, _ := json.Marshal(x); err != nil || strings.Contains(string(out), "swordfish") || x.Diagnoses[0].Cause != Deps {
			t.Errorf("got %s, %v; want a missing package, without its name", out, err)
		}
	}
}
