package eventlog

import "context"

// Servers names the NATS servers that hold a copy of the log.
func (l *Log) Servers(ctx context.Context) ([]string, error) {
	if !l.clustered {
		return []string{l.nc.ConnectedServerName()}, nil
	}
	info, err := l.info(ctx)
	if err != nil || info.Cluster == nil {
		return nil, err
	}
	names := []string{info.Cluster.Leader}
	for _, replica := range info.Cluster.Replicas {
		names = append(names, replica.Name)
	}
	return names, nil
}
