package builtin

func defineTemplates(r *Registry) {}
