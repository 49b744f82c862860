package kubecheck

import "testing"

func TestAQuotaThatIsOnlyInUseIsNoRefusalForGood(t *testing.T) {
	for refusal, want := range map[string]bool{
		`pods "a" is forbidden: exceeded quota: q, requested: limits.memory=512Mi,pods=1, used: limits.memory=1Gi,pods=2, limited: limits.memory=1Gi,pods=2`: true,
		`pods "a" is forbidden: exceeded quota: q, requested: limits.memory=2Gi,pods=1, used: limits.memory=0,pods=2, limited: limits.memory=1Gi,pods=2`:     false,
		`pods "a" is forbidden: failed quota: q: must specify cpu`: false,
	} {
		if IsOnlyUsedUp(refusal) != want {
			t.Errorf("want %v for %s", want, refusal)
		}
	}
}
