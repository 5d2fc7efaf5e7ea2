"""A PrimeNet on loopback. It shares no code with the client, checks every parameter, and verifies what it is sent."""

import email
import hashlib
import json
import re
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import gmpy2

from tests.harness import ll_res64, prp_res64

ID, N, REAL = "[0-9A-Fa-f]{32}", "[0-9]+", r"[0-9]+(\.[0-9]+)?"
COMMON = {"px": "GIMPS", "v": r"0\.95", "t": "[a-z]{2}", "g": ID, "ss": "19191919", "sh": "(ABCD){8}"}
MERSENNE = {"A": "1", "b": "2", "c": "-1"}
RESULT = {"k": f"{ID}|0", "m": r"\{.*\}", "r": N, "n": N, "d": "1", "fftlen?": N, "ec": "[0-9A-F]{8}"}
RESIDUE = {"rd": "[0-9a-fA-F]{16}"}
PRP = RESULT | MERSENNE | {"base": "3", "gbz": "1", "sc?": N, "nkf?": N, "pp?": N, "ph?": "[0-9a-f]{32}"}
PM1 = RESULT | MERSENNE | {"B1": N, "B2?": N, "sc?": "0"}
# A name that ends in ? is optional. No other parameter is allowed.
SCHEMAS = {
    "uc": {"hg": ID, "a": r"\w+64,primeowl,v[0-9.]+", "c": ".{8,64}", "f": ".{0,64}", "u?": ".{1,20}", "cn?": ".{1,20}"}
    | dict.fromkeys(("L1", "L2", "L3?", "np", "hp", "m", "s", "h", "r"), "[1-9][0-9]*"),
    "po": {"c": "[0-9]*", "w?": "4|101|15[0-5]|16[01]"}
    | dict.fromkeys(("nw?", "DaysOfWork?", "DayMemory?", "NightMemory?"), "[1-9][0-9]*"),
    "ga": {"c": N, "disk?": REAL, "min?": N, "max?": N},
    "cert": {"c": N, "cert": N, "disk?": REAL, "min?": N, "max?": N},
    "recover": {"c": N, "a": N},
    "ra": {
        "c": N,
        "w": "[34]|10[01]|150",
        "n": N,
        "sf?": REAL,
        "B1?": N,
        "B2?": N,
        "p1?": "0|1",
        "A?": "1",
        "b?": "2",
        "C?": "-1",
        "saved?": REAL,
    },
    "ap": {"k": ID, "c": N, "p": r"[0-9]{1,2}\.[0-9]{4}", "d": N, "e": N, "stage?": "LL|PRP|CERT|S1|S2", "fftlen?": N},
    "ar 2": PM1 | {"f": "[0-9]+(,[0-9]+)*"},
    "ar 5": PM1 | {"d": "0|1"},
    "ar 100": RESULT | RESIDUE | {"sc": N},
    "ar 101": RESULT | {"sc": N},
    "ar 150": PRP | RESIDUE | {"rt": "[1-5]"},
    "ar 151": PRP,
    "ar 200": RESULT | MERSENNE | {"s3": "[0-9a-f]{64}", "sc?": N},
    "au": {"k": ID},
    "ps": {"q": "1"},
    "upload": {"UserID": ".{1,20}", "Exponent": N, "FileSize": N, "FileMD5": ID},
    "chunk": {"ticket": "7", "FileMD5": ID, "DataOffset": N, "DataSize": N, "DataMD5": ID},
    "download": {"aid": ID},
}
PATHS = {"/proof_upload/": "upload", "/chunks/": "chunk", "/proof_get_data/": "download"}


def new_id():
    return uuid.uuid4().hex.upper()


def prp(exponent, **more):
    return {"w": 150, "n": exponent, **MERSENNE, "sf": "76.0", "saved": 0, **more}


def double_check(exponent):
    return {"w": 101, "n": exponent, "sf": 70, "p1": 1}


def v5(code=0, detail="SUCCESS", **fields):
    pairs = {"pnErrorResult": code, "pnErrorDetail": detail, **fields}
    return "".join(f"{key}={value}\n" for key, value in pairs.items()).encode() + b"==END==\n"


def md5(data):
    return hashlib.md5(data).hexdigest()


def little(value, exponent):
    return int(value).to_bytes((exponent + 7) // 8, "little")


def reduce_proof(data):
    """The claim start**(2**squarings) = end that a proof comes down to, and the test's last residue."""
    header = re.match(rb"PRP PROOF\nVERSION=2\nHASHSIZE=(\d+)\nPOWER=(\d+)\nNUMBER=M(\d+)[/0-9]*\n", data)
    bits, power, span = map(int, header.groups())
    modulus, size, body = 2**span - 1, (span + 7) // 8, data[header.end() :]
    assert len(body) == (power + 1) * size
    first, *middles = (body[offset : offset + size] for offset in range(0, len(body), size))
    start, end, digest = 3, int.from_bytes(first, "little"), hashlib.sha3_256(first).digest()
    for middle in middles:
        digest = hashlib.sha3_256(digest + middle).digest()
        h, m = int.from_bytes(digest[:8], "little") % 2**bits, int.from_bytes(middle, "little")
        end = gmpy2.powmod(m, h, modulus) * end ** (1 + span % 2) % modulus
        start, span = gmpy2.powmod(start, h, modulus) * m % modulus, (span + 1) // 2
    return start, span, end, int.from_bytes(first, "little")


@dataclass
class Fault:
    """Takes the place of the reply to a kind of request."""

    step: str
    body: bytes | None = None  # None: hang up
    status: int = 200
    after_acting: bool = False
    times: float = 1
    skip: int = 0
    stalls: bool = False  # until the server closes
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    def __init__(self, *work, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.work, self.certs, self.faults = list(work), [], []
        self.computers, self.reserved, self.starts, self.hashes = {}, {}, {}, {}
        self.results, self.proofs, self.returned, self.requests, self.complaints = [], [], [], [], []
        self.uploads, self.issued, self.given_back = {}, {}, set()
        self.is_credulous = False  # takes a result under any ID, as a server on trial would
        self.options_counter = 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert self.complaints == []

    def handle_error(self, *_):
        """Clients die and hang up here on purpose."""

    def sent(self, step):
        return [params for name, params in self.requests if name == step]

    @property
    def counts(self):
        return Counter(name for name, _ in self.requests)

    def act(self, step, params, data):
        schema = SCHEMAS[f"ar {params['r']}" if step == "ar" else step] | ({} if step in PATHS.values() else COMMON)
        patterns = {name.rstrip("?"): pattern for name, pattern in schema.items()}
        assert {name for name in schema if name[-1] != "?"} <= params.keys() <= patterns.keys()
        assert all(re.fullmatch(patterns[name], value) for name, value in params.items())
        if "g" in params and step not in ("uc", "ps") and params["g"] not in self.computers:
            return v5(30, "unregistered")
        reply = getattr(self, f"on_{step}")(params, *([data] if step == "chunk" else []))
        return json.dumps(reply).encode() if isinstance(reply, dict) else reply

    def on_uc(self, p):
        self.computers[p["g"]] = p["u"]
        return v5(g=p["g"], u=p["u"], un="A Name", cn=p.get("cn", ""), od=self.options_counter)

    def on_po(self, p):
        self.options_counter += "w" in p
        return v5(od=self.options_counter)

    def on_ps(self, p):
        return v5(r="pong")

    def on_ga(self, p, stock=None):
        stock = self.work if stock is None else stock
        if not stock:
            return v5(40, "nothing available")
        work = {"k": new_id()} | stock.pop(0)
        self.issued[work["k"]] = work
        self.reserved[work["k"]] = (p["g"], p["c"], work)
        return v5(**work)

    def on_cert(self, p):
        return self.on_ga(p, self.certs)

    def on_ra(self, p):
        own = {"3": "A b C B1 B2", "4": "A b C sf saved", "150": "A b C sf saved"}.get(p["w"], "sf p1")
        assert p.keys() & {"p1", "A", "b", "C", "sf", "saved", "B1", "B2"} == set(own.split())
        if any(work["n"] == int(p["n"]) for _, _, work in self.reserved.values()):
            return v5(40, "that exponent is taken")
        work = prp(int(p["n"])) if p["w"] == "150" else double_check(int(p["n"])) | {"w": int(p["w"])}
        self.on_ga(p, [work | {"k": (aid := new_id()), "own": 1}])
        return v5(k=aid)

    def on_recover(self, p):
        held = [work for guid, worker, work in self.reserved.values() if (guid, worker) == (p["g"], p["c"])]
        return v5(**held[int(p["a"]) - 1]) if int(p["a"]) else v5(a=len(held))

    def on_ap(self, p):
        return v5() if p["k"] in self.reserved else v5(43, "no such key")

    def on_au(self, p):
        if p["k"] not in self.reserved:
            return v5(43, "no such key")
        self.given_back.add(p["k"])
        self.returned.append(self.reserved.pop(p["k"])[2]["n"])
        return v5()

    def on_ar(self, p):
        line, exponent = json.loads(p["m"]), int(p["n"])
        assert (line["program"]["name"], line["exponent"], line.get("aid", "0")) == ("primeowl", exponent, p["k"])
        if any(line | {"aid": 0} == json.loads(earlier["m"]) | {"aid": 0} for earlier in self.results):
            return v5(40, "this result is already here")
        if p["k"] != "0" and not self.is_credulous:
            if p["k"] not in self.reserved:
                return v5(43, "no such key")
            work = (self.reserved.pop(p["k"]) if p["d"] == "1" else self.reserved[p["k"]])[2]
            assert work["n"] == exponent
            assert all(pow(2, exponent, int(factor)) == 1 for factor in re.findall(N, p.get("f", "")))
            assert (
                "own" in work
                or "B1" in p
                or int(p.get("nkf", 0)) == (len(work["kf"].split(",")) if "kf" in work else 0)
            )
            if p["r"] == "200":
                assert p["s3"] == self.hashes[p["k"]]
            elif "rd" in p:
                assert p["rd"] == (ll_res64 if work["w"] < 150 else prp_res64)(exponent) or p["rt"] in "234"
        self.results.append(p)
        return v5(detail="Thanks.\rCPU credit is 0.0001 GHz-days.")

    def on_upload(self, p):
        result = next((result for result in self.results if result.get("ph") == p["FileMD5"]), None)
        if not result or (result["n"], json.loads(result["m"])["user"]) != (p["Exponent"], p["UserID"]):
            return {"error_status": 401}
        received, size, _ = self.uploads.setdefault(p["FileMD5"], (bytearray(), int(p["FileSize"]), result))
        if len(received) == size:
            return {"error_status": 409}
        return {"URLToUse": f"{self.url}/chunks/?ticket=7", "need": {str(len(received)): size - 1}}

    def on_chunk(self, p, data):
        received, size, result = self.uploads[p["FileMD5"]]
        assert (int(p["DataSize"]), p["DataMD5"]) == (len(data), md5(data))
        if int(p["DataOffset"]) != len(received):
            return {"error_status": 416}
        received += data
        if len(received) < size:
            return {"need": {str(len(received)): size - 1}}
        assert md5(received) == p["FileMD5"]
        self._verify(bytes(received), result)
        return {"FileUploaded": True}

    def on_download(self, p):
        if p["aid"] not in self.reserved:
            return b"no such assignment"
        start = self.starts[p["aid"]]
        return md5(start).upper().encode() + start

    def _verify(self, proof, result):
        """Then offer the proof's last step as Cert work, as PrimeNet does."""
        exponent = int(result["n"])
        modulus, (start, squarings, end, final) = 2**exponent - 1, reduce_proof(proof)
        assert gmpy2.powmod(start, 2**squarings, modulus) == end != 0
        assert f"{final * pow(9, -1, modulus) % modulus % 2**64:016x}" == prp_res64(exponent)
        self.proofs.append(exponent)
        self.offer_cert(exponent, start, squarings)

    def offer_cert(self, exponent, start, squarings):
        aid, end = new_id(), gmpy2.powmod(start, 2**squarings, 2**exponent - 1)
        self.starts[aid], self.hashes[aid] = (
            little(start, exponent),
            hashlib.sha3_256(little(end, exponent)).digest()[::-1].hex(),
        )
        self.certs.append({"k": aid, "w": 200, "n": exponent, **MERSENNE, "ns": squarings})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        params = dict(pairs := parse_qsl(url.query, keep_blank_values=True))
        step = params.get("t") if url.path == "/v5server/" else PATHS.get(url.path)
        if step == "ga":
            step = "cert" if "cert" in params else "recover" if "a" in params else step
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:
            return
        with server.lock:
            server.requests.append((step, params))
            fault = self._fault(step)
            try:
                assert len(pairs) == len(params)
                assert (self.command == "POST") == (step == "chunk")
                reply = server.act(step, params, self._data(body)) if not fault or fault.after_acting else None
            except Exception as error:
                server.complaints.append((step, params, error))
                reply = v5(7, "bad parameter")
        if fault and fault.stalls:
            server.closing.wait()
        fault = fault or Fault(step, reply)
        if fault.body is not None:
            self.send_response(fault.status)
            for name, value in ({"Content-Length": len(fault.body)} | fault.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(fault.body)

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _fault(self, step):
        for fault in self.server.faults:
            if fault.step in (step, "any") and fault.times > 0:
                fault.skip -= 1
                if fault.skip < 0:
                    fault.times -= 1
                    return fault
        return None

    def _data(self, body):
        if not body:
            return None
        form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body)
        (part,) = form.get_payload()
        assert part["Content-Disposition"] == 'form-data; name="Data"'
        return body.partition(b"\r\n\r\n")[2].removesuffix(f"\r\n--{form.get_boundary()}--\r\n".encode())
