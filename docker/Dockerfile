# Build from the root of the repository: docker build -f docker/Dockerfile -t boxql .
FROM python:3.15-slim AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/boxql/bin:$PATH
WORKDIR /src
COPY constraints.txt ./
# The default build of torch carries several GB of CUDA libraries.
RUN python -m venv /opt/boxql \
    && pip install --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu torch
COPY pyproject.toml README.md LICENSE THIRD-PARTY.md ./
COPY boxql boxql
# The first query saves the parser's tables beside the package, where the server's user may not write.
RUN pip install --constraint constraints.txt . \
    && boxql update --data /tmp/first "CLEAR DEFAULT"

FROM python:3.15-slim
RUN useradd --create-home --uid 1000 boxql && install -d -o boxql -g boxql /data
COPY --from=build /opt/boxql /opt/boxql
ENV PATH=/opt/boxql/bin:$PATH BOXQL_DATA=/data BOXQL_HOST=0.0.0.0 BOXQL_PORT=7878
USER 1000
WORKDIR /home/boxql
VOLUME /data
EXPOSE 7878
# Files named on the command line are loaded before the server listens, hence the long start.
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"BOXQL_PORT\"]}/health', timeout=10)"]
ENTRYPOINT ["boxql"]
CMD ["serve"]
