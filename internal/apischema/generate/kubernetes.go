package main

import (
	"bytes"
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// atom is a type in the schema that client-go keeps for server-side apply.
type atom struct {
	Name      string
	NamedType string `yaml:"namedType"`
	Scalar    string
	List, Map *struct {
		ElementType *atom `yaml:"elementType"`
		Fields      []struct {
			Name string
			Type atom
		}
	}
}

func kubernetesSchemas(goSource []byte) (map[string]*property, error) {
	var doc struct{ Types []atom }
	if err := yaml.Unmarshal(bytes.Split(goSource, []byte("`"))[1], &doc); err != nil {
		return nil, err
	}
	schemas := map[string]*property{}
	for _, t := range doc.Types {
		if t.Map != nil && len(t.Map.Fields) > 0 {
			schemas[t.Name] = &property{Properties: map[string]*property{}}
		}
	}
	for _, t := range doc.Types {
		if schemas[t.Name] == nil {
			continue
		}
		for _, f := range t.Map.Fields {
			p := f.Type.property(schemas)
			p.ReadOnly = f.Name == "status" && strings.HasSuffix(f.Type.NamedType, "Status") || f.Name == "managedFields"
			schemas[t.Name].Properties[f.Name] = p
		}
	}
	return schemas, nil
}

func (a *atom) property(schemas map[string]*property) *property {
	switch {
	case schemas[a.NamedType] != nil:
		return &property{Ref: a.NamedType}
	case a.List != nil:
		return &property{Items: a.List.ElementType.property(schemas)}
	case a.Map != nil && a.Map.ElementType != nil:
		return &property{AdditionalProperties: a.Map.ElementType.property(schemas)}
	}
	return &property{Type: cmp.Or(map[string]string{"string": "string", "numeric": "number", "boolean": "boolean"}[a.Scalar], "any")}
}
