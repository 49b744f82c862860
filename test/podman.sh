# Podman needs no daemon: image.sh has given it all that it needs.

tests=InContainers
install_engine() { :; }
start_engine() { :; }
