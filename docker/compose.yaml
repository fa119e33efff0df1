# Serves a folder of RDF files: RDF=/path/to/folder docker compose -f docker/compose.yaml up
name: boxql

services:
  boxql:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [serve, /rdf]
    environment:
      BOXQL_REDIS: redis://redis:6379
    ports:
      - 127.0.0.1:7878:7878
    volumes:
      - data:/data
      - ${RDF:?Set RDF to the absolute path of a folder of RDF files}:/rdf:ro
    depends_on:
      - redis
    init: true
    restart: unless-stopped
    # Running requests get their full time limit of 30 s.
    stop_grace_period: 40s

  redis:
    image: redis:8-alpine
    command: [redis-server, --maxmemory, 512mb, --maxmemory-policy, allkeys-lru, --save, ""]
    restart: unless-stopped

volumes:
  data:
