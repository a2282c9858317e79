// Whatever changes the question forgets the answer, and the request for it.
const [form, sentence, photo, preview, outcome, status, error, answer] = [
  "form", "sentence", "photo", "preview", "outcome", "status", "error", "answer",
].map((id) => document.getElementById(id));

const FIRST_PHOTO = "The first photo takes longer: the model that looks at it is loaded, " +
  "and downloaded if it is new to this machine (up to 1.5 GB). The terminal shows how far that is.";
let answering = new AbortController();
let previewing = new AbortController();
let hasLooked = false;

async function fetched(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("There is no answer. Is vmmt demo still running, and the photo still there?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

function posted(address, signal) {
  const body = new FormData();
  body.set("q", sentence.value);
  if (photo.files.length) body.set("image", photo.files[0]);
  return fetched(address, { method: "POST", body, signal });
}

// Does some work and shows its outcome, unless it was called off meanwhile.
async function attempt({ signal }, work, show) {
  try {
    const value = await work(signal);
    if (!signal.aborted) show(value);
  } catch (failure) {
    if (!signal.aborted) tell({ failure: failure.message });
  }
}

// The server has escaped all text in `html`.
function tell({ waiting = "", failure = "", html = "" }) {
  [status.textContent, error.textContent, answer.innerHTML] = [waiting, failure, html];
  if (waiting || failure || html) outcome.scrollIntoView({ block: "nearest" });
}

function forgetAnswer() {
  answering.abort();
  answering = new AbortController();
  tell({});
}

function forgetPhoto() {
  previewing.abort();
  previewing = new AbortController();
  preview.hidden = true;
  URL.revokeObjectURL(preview.src);
  forgetAnswer();
}

function showPhoto() {
  forgetPhoto();
  if (!photo.files.length) return;
  attempt(previewing, async (signal) => (await posted("preview", signal)).blob(), (blob) => {
    preview.src = URL.createObjectURL(blob);
    preview.hidden = false;
  });
}

function translate() {
  const looks = photo.files.length > 0;
  forgetAnswer();
  tell({ waiting: `Translating… ${looks && !hasLooked ? FIRST_PHOTO : ""}` });
  attempt(answering, async (signal) => (await posted("answer", signal)).text(), (html) => {
    hasLooked ||= looks;
    tell({ html });
  });
}

async function exampleFiles(hasPhoto, signal) {
  const chosen = new DataTransfer();
  if (hasPhoto) {
    const blob = await (await fetched("example.jpg", { signal })).blob();
    chosen.items.add(new File([blob], "flower.jpg"));
  }
  return chosen.files;
}

for (const example of document.querySelectorAll(".example")) {
  example.addEventListener("click", () => {
    form.reset();
    sentence.value = example.value;
    attempt(answering, (signal) => exampleFiles("photo" in example.dataset, signal), (files) => {
      photo.files = files;
      showPhoto();
      translate();
    });
  });
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  translate();
});
form.addEventListener("reset", forgetPhoto);
photo.addEventListener("change", showPhoto);
preview.addEventListener("load", () => answer.hasChildNodes() && outcome.scrollIntoView({ block: "nearest" }));
sentence.addEventListener("input", forgetAnswer);
sentence.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
