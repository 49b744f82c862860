package gcptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// enums are those of requests, by type and field, from the discovery documents. The generated types have them as plain strings.
var enums = map[string]string{
	"InstancePolicy.provisioningModel": "PROVISIONING_MODEL_UNSPECIFIED STANDARD SPOT PREEMPTIBLE RESERVATION_BOUND FLEX_START",
	"NetworkInterface.nicType":         "NIC_TYPE_UNSPECIFIED GVNIC IRDMA MRDMA",
	"LogsPolicy.destination":           "DESTINATION_UNSPECIFIED CLOUD_LOGGING PATH",
	"Message.type":                     "TYPE_UNSPECIFIED JOB_STATE_CHANGED TASK_STATE_CHANGED",
	"TaskGroup.schedulingPolicy":       "SCHEDULING_POLICY_UNSPECIFIED AS_SOON_AS_POSSIBLE IN_ORDER",
	"LifecyclePolicy.action":           "ACTION_UNSPECIFIED RETRY_TASK FAIL_TASK",

	"Scheduling.strategy": "STRATEGY_UNSPECIFIED ON_DEMAND LOW_COST STANDARD SPOT FLEX_START",
	"MachineSpec.acceleratorType": "ACCELERATOR_TYPE_UNSPECIFIED NVIDIA_TESLA_K80 NVIDIA_TESLA_P100 NVIDIA_TESLA_V100 NVIDIA_TESLA_P4 NVIDIA_TESLA_T4 " +
		"NVIDIA_TESLA_A100 NVIDIA_A100_80GB NVIDIA_L4 NVIDIA_H100_80GB NVIDIA_H100_MEGA_80GB NVIDIA_H200_141GB NVIDIA_B200 NVIDIA_GB200 NVIDIA_RTX_PRO_6000 " +
		"TPU_V2 TPU_V3 TPU_V4_POD TPU_V5_LITEPOD",
	"ReservationAffinity.reservationAffinityType": "TYPE_UNSPECIFIED NO_RESERVATION ANY_RESERVATION SPECIFIC_RESERVATION",
	"StudySpec.algorithm":                         "ALGORITHM_UNSPECIFIED GRID_SEARCH RANDOM_SEARCH",
	"StudySpecMetricSpec.goal":                    "GOAL_TYPE_UNSPECIFIED MAXIMIZE MINIMIZE",
	"StudySpecParameterSpec.scaleType":            "SCALE_TYPE_UNSPECIFIED UNIT_LINEAR_SCALE UNIT_LOG_SCALE UNIT_REVERSE_LOG_SCALE",

	"Job.type":                                       "JOB_TYPE_UNKNOWN JOB_TYPE_BATCH JOB_TYPE_STREAMING",
	"WorkerPool.ipConfiguration":                     "WORKER_IP_UNSPECIFIED WORKER_IP_PUBLIC WORKER_IP_PRIVATE",
	"AutoscalingSettings.algorithm":                  "AUTOSCALING_ALGORITHM_UNKNOWN AUTOSCALING_ALGORITHM_NONE AUTOSCALING_ALGORITHM_BASIC",
	"FlexTemplateRuntimeEnvironment.ipConfiguration": "WORKER_IP_UNSPECIFIED WORKER_IP_PUBLIC WORKER_IP_PRIVATE",
}

var (
	durationFields = []string{"maxRunDuration", "timeout", "maxWaitDuration", "ttl"}
	durationSyntax = regexp.MustCompile(`^\d+(\.\d{1,9})?s$`)
	underscored    = regexp.MustCompile(`_[a-z0-9]`)
	labelKey       = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	labelValue     = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
	regionSyntax   = regexp.MustCompile(`^[a-z]+-[a-z]+\d+$`)
)

// decode reads a body as Google does, which encoding/json would not: a field has its exact name or its proto name,
// an integer may be quoted or not, and all else that the schema lacks is refused.
func decode(body []byte, into any) *apiError {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return invalid("Invalid JSON payload received. %v", err)
	}
	value, refused := conform(value, reflect.TypeOf(into), "request")
	if refused != nil {
		return refused
	}
	text, _ := json.Marshal(value)
	if err := json.Unmarshal(text, into); err != nil {
		return invalid("Invalid value: %v", err)
	}
	return nil
}

// conform rewrites a value into what encoding/json expects of a type. It leaves a value of the wrong kind for that to refuse.
func conform(value any, t reflect.Type, at string) (_ any, err *apiError) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() == "RawMessage" {
		return value, nil
	}
	switch v := value.(type) {
	case map[string]any:
		if t.Kind() == reflect.Struct {
			return conformObject(v, t, at)
		}
		for key := range v {
			if t.Kind() == reflect.Map && err == nil {
				v[key], err = conform(v[key], t.Elem(), at+"."+key)
			}
		}
	case []any:
		for i := 0; i < len(v) && t.Kind() == reflect.Slice && err == nil; i++ {
			v[i], err = conform(v[i], t.Elem(), fmt.Sprintf("%s[%d]", at, i))
		}
	case string:
		if t.Kind() == reflect.Int64 || t.Kind() == reflect.Float64 {
			return json.Number(v), require(json.Valid([]byte(v)), "Invalid value at '%s', %q", at, v)
		}
	}
	return value, err
}

func conformObject(object map[string]any, t reflect.Type, at string) (any, *apiError) {
	fields, conformed := reflect.VisibleFields(t), map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := underscored.ReplaceAllStringFunc(key, func(s string) string { return strings.ToUpper(s[1:]) })
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.HasPrefix(f.Tag.Get("json"), name+",") })
		if i < 0 {
			return nil, invalid("Invalid JSON payload received. Unknown name %q at '%s': Cannot find field.", key, at)
		} else if _, twice := conformed[name]; twice {
			return nil, invalid("Invalid JSON payload received. Field %q at '%s' is set twice.", name, at)
		}
		value, err := conform(object[key], fields[i].Type, at+"."+name)
		if err != nil {
			return nil, err
		}
		if number, ok := value.(json.Number); ok && strings.HasSuffix(fields[i].Tag.Get("json"), ",string") {
			value = number.String()
		}
		text, isText := value.(string)
		values, isEnum := enums[strings.TrimPrefix(t.Name(), "GoogleCloudAiplatformV1")+"."+name]
		if isText && (isEnum && !slices.Contains(strings.Fields(values), text) || slices.Contains(durationFields,
			name) && !durationSyntax.MatchString(text)) {
			return nil, invalid("Invalid value at '%s.%s', %q", at, name, text)
		}
		conformed[name] = value
	}
	return conformed, nil
}

// duration reads one that decode has passed, and gives 0 for none.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

func checkLabels(labels map[string]string, most int) *apiError {
	for key, value := range labels {
		if !labelKey.MatchString(key) || !labelValue.MatchString(value) {
			return invalid("label %q: %q is invalid: only lowercase letters, digits, underscores and dashes are allowed, at most 63, and a key starts with a letter", key, value)
		}
	}
	return require(len(labels) <= most, "there are %d labels, and at most %d are allowed", len(labels), most)
}

// orZero lets a message that was left out be read as an empty one, as protobuf does.
func orZero[T any](message *T) *T {
	if message == nil {
		return new(T)
	}
	return message
}

func first[T any](list []*T) *T {
	if len(list) == 0 {
		return new(T)
	}
	return orZero(list[0])
}
