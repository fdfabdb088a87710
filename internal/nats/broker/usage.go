package broker

// StoreUsage returns how many bytes the streams hold, and how many they may.
func (b *Broker) StoreUsage() (used, limit int64, err error) {
	info, err := b.server.Jsz(nil)
	if err != nil {
		return 0, 0, err
	}
	return int64(info.Store), info.Config.MaxStore, nil
}
